"""The rules for counted cases. The processor's counters are faked, which costs no valgrind."""

import json
import time

import pandas
import pytest

from benchgate.records.case import Case

PROCESSOR = """
    import torch

    retired = 0

    def work(instructions):
        global retired
        retired += instructions

    class Counters:
        start = staticmethod(lambda: retired)
        end = staticmethod(lambda handle: retired - handle or 1)

    torch._C._instruction_counter = Counters
"""

BENCHMARKS = """
    import fcntl, itertools, os, time
    from pathlib import Path

    from sitecustomize import work

    import mylib
    from benchgate import benchmark, skip

    SHARED = Path(os.environ["PYTHONPATH"])
    counted = benchmark(metrics="instructions")

    @benchmark(metrics=["time", "instructions"])
    def both():
        return lambda: work(1010 if mylib.HEAD else 1000)

    @benchmark
    def only_on_request():
        return lambda: work(900 if mylib.HEAD else 1000)

    @benchmark(metrics="instructions", threshold=0.05)
    def lenient():
        return lambda: work(1010 if mylib.HEAD else 1000)

    @counted
    def hash_seed():
        assert os.environ["PYTHONHASHSEED"] == "0"
        return lambda: work(len(os.getcwd()))

    @counted
    def unsteady():
        with open(SHARED / "tickets", "ab", buffering=0) as file:
            file.write(b".")
            ticket = file.tell()
        return lambda: work(1000 + 10 * ticket)

    @counted
    def on_the_edge_of_a_block_size():
        numbers = itertools.count()
        return lambda: work(1_000_000 + mylib.HEAD + 10**7 * (next(numbers) % 100 == 99))

    @counted
    def needs_the_machine_alone():
        fcntl.flock(lock := open(SHARED / "lock", "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.1)
        return lambda: (lock, work(1000))

    @counted
    def added():
        assert mylib.HEAD
        return lambda: work(1000)

    @counted
    def broken():
        assert not mylib.HEAD
        return lambda: work(1000)

    @counted
    def skips():
        skip("not today")

    @benchmark(metrics="instructions", threads=2)
    def two_threads():
        return lambda: work(1000)

    @benchmark(metrics="instructions", params={"device": ["cuda"]}, requires="no-such-card")
    def on_gpu(device):
        return lambda: work(1000)
"""


def write_suite(project, benchmarks, settings=""):
    fake = project.write("../fake/sitecustomize.py", PROCESSOR).resolve().parent
    project.write("benchmarks/ops.py", benchmarks)
    suite = f"env: {{PYTHONPATH: {json.dumps(str(fake))}}}\nbudget: 0\n{settings}\n"
    project.write("suite.yaml", suite + "benchmarks: [{path: benchmarks/ops.py}]")
    return fake


@pytest.fixture(scope="module")
def compared(shared_project):
    write_suite(shared_project, BENCHMARKS, "gated_metrics: [instructions]")
    shared_project.write("mylib.py", "HEAD = False")
    shared_project.commit()
    shared_project.write("mylib.py", "HEAD = True")
    done = shared_project.run("pr", "suite.yaml", "--base", "main", "--json")
    return {(c["name"], c["metric"]): c for c in done.json["comparisons"]}


@pytest.mark.parametrize(
    ("name", "verdict", "reason"),
    [
        ("both", "regressed", "threshold of 0.5%"),
        ("only_on_request", "improved", ""),
        ("lenient", "unchanged", "within 5%"),
        ("hash_seed", "unchanged", ""),
        ("unsteady", "inconclusive", "repeats of one side differ"),
        ("on_the_edge_of_a_block_size", "unchanged", ""),
        ("needs_the_machine_alone", "unchanged", ""),
        ("added", "new", "base cannot run it"),
        ("broken", "failed", "AssertionError"),
        ("skips", "skipped", "not today"),
        ("two_threads", "skipped", "only the calling thread"),
        ("on_gpu", "skipped", "needs"),
    ],
)
def test_each_counted_case_gets_its_verdict(compared, name, verdict, reason):
    comparison = compared[name, "instructions"]
    assert comparison["verdict"] == verdict
    assert reason in comparison["reason"]


def test_a_case_whose_only_gate_is_its_count_is_not_called_skipped(compared):
    assert {metric for _, metric in compared} == {"instructions"}


STEPS = """
    import os, time
    from pathlib import Path

    from sitecustomize import work

    from benchgate import benchmark

    SHARED = Path(os.environ["PYTHONPATH"])

    def note(name):
        with open(SHARED / "set-ups", "a") as file:
            print(name, file=file)

    @benchmark(metrics="instructions")
    def first():
        note("first")
        return lambda: work(700)

    @benchmark(metrics=["time", "instructions"])
    def second():
        journal = next(Path().glob(".benchgate/runs/*/journal.jsonl")).read_text()
        if '"second"' in journal and not (SHARED / "go").exists():
            time.sleep(120)  # It has been timed, so this process counts.
        note("second")
        return lambda: work(800)
"""


def as_first_released(journal):
    """Rewrite a journal as the first release wrote it, with `counted` inside a case's `spec`."""
    conditions, *results = map(json.loads, journal.read_text().splitlines())
    for result in results:
        case = Case.from_json(result["case"])
        spec = {"path": case.path, "timed": case.timed, "counted": case.counted}
        result["case"] = case.stored_fields() | {"spec": spec}
    journal.write_text("".join(json.dumps(line) + "\n" for line in (conditions, *results)))


@pytest.mark.parametrize("upgraded", [False, True])
def test_a_run_killed_while_counting_resumes_with_its_times_and_finished_counts(project, upgraded):
    fake = write_suite(project, STEPS)
    with project.start("run", "suite.yaml", "--rounds", 1) as process:
        try:
            deadline = time.monotonic() + 120
            while not any(
                path.read_text().count("\n") == 3
                for path in project.folder.glob(".benchgate/runs/*/journal.jsonl")
            ):
                assert time.monotonic() < deadline
                assert process.poll() is None
                time.sleep(0.05)
        finally:
            process.kill()
    if upgraded:
        as_first_released(*project.folder.glob(".benchgate/runs/*/journal.jsonl"))
    (fake / "set-ups").write_text("")
    (fake / "go").touch()
    done = project.run("run", "--resume", "latest", "--json")
    assert (fake / "set-ups").read_text().split() == ["second"]
    first, second = (case["metrics"] for case in done.json["cases"])
    assert {name: metric["value"] for name, metric in first.items()} == {"instructions": 700}
    assert (second["instructions"]["value"], second["time"]["unit"]) == (800, "s")
    stored = pandas.read_parquet(project.folder / ".benchgate/store/results")
    assert set(stored[stored.metric == "instructions"].method) == {"hardware counters"}


def test_with_no_counter_the_time_stands_and_the_count_is_skipped_with_advice(project):
    project.write(
        "ops.py",
        """
        from benchgate import benchmark

        @benchmark(metrics=["time", "instructions"])
        def both():
            return lambda: None

        @benchmark(metrics="instructions")
        def counted():
            return lambda: None
        """,
    )
    project.write(
        "suite.yaml",
        "env: {PATH: /nowhere, BENCHGATE_COUNTER: callgrind}\nbenchmarks: [{path: ops.py}]",
    )
    done = project.run("run", "suite.yaml", "--rounds", 1, "--json")
    both, counted = done.json["cases"]
    assert (done.returncode, both["status"], counted["status"]) == (0, "ok", "skipped")
    assert "time" in both["metrics"]
    assert "instructions" not in both["metrics"]
    assert "apt install valgrind" in counted["reason"]
    assert "apt install valgrind" in " ".join(both["warnings"])


def test_doctor_reports_on_counts(project):
    write_suite(project, STEPS)
    done = project.run("doctor", "suite.yaml", "-k", "first", "--json")
    (row,) = done.json["cases"]
    assert (row["metric"], row["noise"], row["detectable"]) == ("instructions", 0, 0.005)


def test_a_base_that_lacks_an_import_of_heads_file_counts_its_own_file(project):
    text = """
        from sitecustomize import work
        from mylib import {names}
        from benchgate import benchmark

        @benchmark(metrics="instructions")
        def kept():
            return lambda: work(SIZE)
    """
    write_suite(project, text.format(names="SIZE"))
    project.write("mylib.py", "SIZE = 1000")
    project.commit()
    write_suite(project, text.format(names="SIZE, ADDED"))
    project.write("mylib.py", "SIZE = ADDED = 1100")
    (only,) = project.run("pr", "suite.yaml", "--base", "main", "--json").json["comparisons"]
    assert (only["verdict"], only["ratio"]) == ("regressed", 1.1)
    assert "base ran its own benchmark file" in " ".join(only["warnings"])
