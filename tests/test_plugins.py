"""A kind from a package outside the project, installed with pip."""

import subprocess
import sys

import pandas
import pytest

PYPROJECT = """
    [project]
    name = "benchgate-expression"
    version = "1.0"

    [project.entry-points."benchgate.kinds"]
    expression = "benchgate_expression:KIND"
    broken = "benchgate_expression:ABSENT"
"""

DECLARATION = """
    from dataclasses import dataclass

    from benchgate.plugins import Export, Kind, RunFolder

    @dataclass(frozen=True)
    class Options:
        calls: tuple[str, ...]
        notes: str

    KIND = Kind(
        Options,
        cases="benchgate_expression.cases",
        metrics=lambda options: ["answer"],
        exports={"names": Export("benchgate_expression:names")},
        run_folder=RunFolder("benchgate_expression:read", (".answer",)),
    )

    def read(folder):
        from benchgate.records.case import Case
        from benchgate.records.result import Result
        from benchgate.records.run import Attempt, Shard

        cases = [Case("expression", "calls", path.stem) for path in folder.iterdir()]
        return [Shard(Attempt(), {}, tuple(Result(case, "skipped") for case in cases))]

    def names(run):
        return " ".join(result.case.name for result in run.results)
"""

CASES = """
    import os, pkgutil

    from benchgate.harness.timing.memory import HostMemory
    from benchgate.harness.timing.timed_call import TimedCall
    from benchgate.harness.workload import Reading
    from benchgate.records.case import Case
    from benchgate.records.metric import Metric

    def expand(options, folder):
        spec = {"notes": options.notes}
        return [Case("expression", "calls", call, spec=spec) for call in options.calls]

    class WithAnswer(TimedCall):
        def finish(self):
            return [*super().finish(), Reading(Metric("answer", "", "higher"), "returned", 42.0)]

    def run(case, measure):
        def note(word):
            with open(case.spec["notes"], "a") as file:
                print(case.name, os.getpid(), word, file=file)

        call = pkgutil.resolve_name(case.name)
        if case.name.endswith("forgotten"):
            return
        note("up")
        measure(WithAnswer(case, call, HostMemory(), rates={}))
        note("down")
        assert not case.name.endswith("untidy"), "it left a mess"
"""

LIBRARY = """
    def work():
        return sum(range({size}))

    untidy = forgotten = work
"""


@pytest.fixture(scope="module")
def installed(shared_project):
    """The project, with the kind on benchgate's own path."""
    shared_project.write("../kind/pyproject.toml", PYPROJECT)
    shared_project.write("../kind/benchgate_expression/__init__.py", DECLARATION)
    shared_project.write("../kind/benchgate_expression/cases.py", CASES)
    outside = shared_project.folder.parent
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *offline]
    subprocess.run([*pip, "--target", outside / "site", outside / "kind"], check=True)
    shared_project.environ["PYTHONPATH"] = str(outside / "site")
    shared_project.write("mylib.py", LIBRARY.format(size=1000))
    return shared_project


def write_suite(project, calls, kind="expression"):
    # Emptying PYTHONPATH leaves the interpreter under test without the kind's package.
    notes = project.folder.parent / "notes.txt"
    entry = f'{{kind: {kind}, calls: {calls}, notes: "{notes}"}}'
    project.write("suite.yaml", f'env: {{PYTHONPATH: ""}}\nbenchmarks:\n  - {entry}')
    return notes


@pytest.fixture(scope="module")
def ran(installed):
    notes = write_suite(installed, ["mylib:work", "mylib:untidy", "mylib:forgotten"])
    done = installed.run("run", "suite.yaml", "--rounds", "2", "--json")
    lines = [line.split() for line in notes.read_text().splitlines()]
    return {case["name"]: case for case in done.json["cases"]}, lines, done.json["run_id"]


def test_run_measures_it_with_its_own_metric_and_stores_it(installed, ran):
    work = ran[0]["mylib:work"]
    assert (work["status"], work["metrics"]["answer"]["value"]) == ("ok", 42)
    assert 1e-6 < work["metrics"]["time"]["value"] < 1e-3
    stored = pandas.read_parquet(installed.folder / ".benchgate/store/results")
    assert {"time", "answer"} <= set(stored[stored["name"] == "mylib:work"]["metric"])


def test_the_pilot_and_each_round_are_torn_down(ran):
    notes = [(pid, word) for name, pid, word in ran[1] if name == "mylib:work"]
    processes = list(dict.fromkeys(pid for pid, _ in notes))
    assert len(processes) >= 3
    assert notes == [(pid, word) for pid in processes for word in ("up", "down")]


@pytest.mark.parametrize(
    ("name", "reason"), [("untidy", "it left a mess"), ("forgotten", "nothing to measure")]
)
def test_a_failed_teardown_or_no_workload_fails_the_case(ran, name, reason):
    case = ran[0][f"mylib:{name}"]
    assert case["status"] == "failed"
    assert reason in case["reason"]


def test_export_offers_its_format(installed, ran):
    done = installed.run("export", ran[2], "--format", "names")
    assert done.stdout == "mylib:work mylib:untidy mylib:forgotten"


def test_its_run_is_exported_and_compared_once_it_is_uninstalled(installed, ran):
    for name in ("json", "oss-v3", "html", "markdown", "csv"):
        done = installed.run("export", ran[2], "--format", name, env={"PYTHONPATH": ""})
        assert (done.returncode, "mylib:work" in done.stdout) == (0, True), done.stderr
    done = installed.run("compare", ran[2], ran[2], "--json", env={"PYTHONPATH": ""})
    assert "mylib:work" in {each["name"] for each in done.json["comparisons"]}


def test_compare_reads_its_folders_though_another_kind_is_broken(installed):
    for side in ("before", "after"):
        installed.write(f"../{side}/sum.answer", "")
    done = installed.run("compare", "../before", "../after", "--json")
    assert [each["name"] for each in done.json["comparisons"]] == ["sum"]


def test_pr_finds_its_slowdown_and_can_gate_its_metric(installed):
    write_suite(installed, ["mylib:work"])
    installed.commit()
    installed.write("mylib.py", LIBRARY.format(size=3000))
    done = installed.run("pr", "suite.yaml", "--base", "main", "--gate", "answer", "--json")
    verdicts = {c["metric"]: c["verdict"] for c in done.json["comparisons"]}
    assert (done.returncode, verdicts["time"], verdicts["answer"]) == (1, "regressed", "unchanged")


@pytest.mark.parametrize(
    ("kind", "message"),
    [("expresion", 'did you mean "expression"?'), ("broken", "mend or uninstall its package")],
)
def test_a_mistyped_or_broken_kind_is_bad_input(installed, kind, message):
    write_suite(installed, ["mylib:work"], kind)
    done = installed.run("list", "suite.yaml")
    assert done.returncode == 2
    assert message in done.stderr
