"""One pull request with many kinds of change in it, compared once."""

import shlex

import pandas
import pytest

LIBRARY = """
    import fcntl
    import itertools
    import os
    import threading
    import time

    import torch

    HEAD = {head}

    def spin(seconds):
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            pass

    def work(base, head):
        spin(head if HEAD else base)

    def transform(x):
        return x.sort().values.exp() if HEAD else x.exp()

    calls = itertools.count()

    def amortized():
        spin(50e-6)
        if HEAD and next(calls) % 50 == 0:
            spin(5e-3)

    def start_pool():
        def poll():
            while True:
                pass

        if HEAD:
            threading.Thread(target=poll, daemon=True).start()

    def lock(path):
        file = open(path, "w")
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return file
"""

BENCHMARKS = """
    import os
    import random
    import time

    import torch

    import mylib
    from benchgate import benchmark
    from benchgate.harness.processes import children_by_parent

    @benchmark
    def added_operator():
        x = torch.randn(4096)
        return lambda: mylib.transform(x)

    @benchmark
    def faster():
        return lambda: mylib.work(400e-6, 100e-6)

    @benchmark(items=1)
    def throughput():
        return lambda: mylib.work(0.01, 0.02)

    @benchmark
    def random_inputs():
        # Forks of one parent share torch's generator even unseeded, but not Python's.
        x = torch.randn(256) + random.random()
        return lambda: x + 1

    @benchmark
    def constant():
        ticks = [0]
        time.perf_counter = lambda: ticks[0] / 1024
        return lambda: ticks.append(ticks.pop() + 1)

    @benchmark
    def second_is_slower():
        forked_first = os.getpid() == min(children_by_parent()[os.getppid()])
        seconds = 100e-6 if forked_first else 200e-6
        return lambda: mylib.spin(seconds)

    @benchmark
    def every_50th_call():
        return mylib.amortized

    @benchmark
    def background_thread():
        mylib.start_pool()
        return lambda: sum(range(5000))

    @benchmark
    def exclusive():
        held = mylib.lock(os.environ["SCRATCH"] + "/lock")
        return lambda: held and mylib.work(100e-6, 400e-6)

    @benchmark
    def raises_on_base():
        assert mylib.HEAD, "not yet written"
        return lambda: None

    @benchmark
    def {only_here}():
        return lambda: mylib.spin(100e-6)
"""


def repository_state(project):
    files = [*project.folder.glob("src/**/*"), *project.folder.glob("benchmarks/**/*")]
    files += project.folder.glob(".git/**/*")
    return {file: file.read_bytes() for file in files if file.is_file()}


@pytest.fixture(scope="module")
def done(shared_project):
    project, scratch = shared_project, shared_project.folder.parent
    project.write(
        "benchmarks/suite.yaml",
        f"""
        threshold: 20%
        env: {{SCRATCH: "{scratch}"}}
        benchmarks: [{{kind: function, path: ops.py}}]
        """,
    )
    project.write("src/mylib/__init__.py", LIBRARY.format(head=False))
    project.write("benchmarks/ops.py", BENCHMARKS.format(only_here="dropped"))
    project.commit("fork point")
    project.git("branch", "feature")
    project.write("src/mylib/__init__.py", "raise SystemExit('main has moved on')")
    project.commit()
    project.git("switch", "feature")
    project.write("benchmarks/ops.py", BENCHMARKS.format(only_here="added"))
    project.git("add", "benchmarks")
    project.write("src/mylib/__init__.py", LIBRARY.format(head=True))
    before = repository_state(project)
    done = project.run(
        *("pr", "benchmarks/suite.yaml", "--base", "main", "--budget", 15, "--json"),
        *("--gate", "items_per_second", "--gate", "flops_per_second"),
        *("--markdown", scratch / "report.md", "--html", scratch / "report.html"),
        # As an editable install would: the working tree is importable on both sides.
        env={"PYTHONPATH": str(project.folder / "src")},
    )
    done.undisturbed = repository_state(project) == before
    return done


def row(done, name, metric="time"):
    (found,) = (c for c in done.json["comparisons"] if (c["name"], c["metric"]) == (name, metric))
    return found


def test_an_uncommitted_slowdown_against_the_merge_base_fails_the_gate(done):
    slower = row(done, "throughput")
    assert (done.returncode, slower["verdict"]) == (1, "regressed"), done.stderr
    assert 1.3 < slower["low"] <= slower["ratio"] <= slower["high"] < 3


def test_every_verdict_has_a_reason(done):
    assert all(comparison["reason"] for comparison in done.json["comparisons"])


def test_the_users_tree_index_and_refs_are_undisturbed(done):
    assert done.undisturbed


def test_a_speed_up_is_improved(done):
    assert row(done, "faster")["verdict"] == "improved"


def test_the_added_operator_is_named_after_the_verdict(done):
    case = row(done, "added_operator")
    (explanation,) = (e for e in done.json["explanations"] if e["id"] == case["id"])
    first = explanation["changes"][0]
    assert (first["name"], first["base_calls"]) == ("aten::sort", 0)
    assert done.stderr.index("regressed") < done.stderr.index("aten::sort")


def test_the_reproduce_command_finds_the_regression_again(done, shared_project):
    program, *arguments = shlex.split(row(done, "added_operator")["reproduce"])
    again = shared_project.run(*arguments, "--json")
    assert (program, again.returncode) == ("benchgate", 1)
    assert [c["name"] for c in again.json["comparisons"]] == ["added_operator"]


def test_falling_throughput_is_a_regression_when_gated(done):
    rate = row(done, "throughput", "items_per_second")
    assert rate["verdict"] == "regressed"
    assert rate["ratio"] == pytest.approx(0.5, rel=0.3)


def test_gating_a_metric_that_no_case_has_is_pointed_out(done):
    assert "flops_per_second is gated, but no case has it." in done.json["warnings"]


def test_different_outputs_are_warned_of(done):
    assert "the two sides' outputs differ" in row(done, "added_operator")["warnings"]


def test_unseeded_random_inputs_are_the_same_on_both_sides(done):
    assert "the two sides' outputs differ" not in row(done, "random_inputs")["warnings"]


def test_constant_samples_on_both_sides_are_unchanged(done):
    constant = row(done, "constant")
    assert (constant["verdict"], constant["low"], constant["high"]) == ("unchanged", 1, 1)


def test_the_second_side_to_run_being_slower_raises_no_alarm(done):
    assert row(done, "second_is_slower")["verdict"] in ("unchanged", "inconclusive")


def test_a_cost_paid_every_50th_call_is_found(done):
    assert row(done, "every_50th_call")["verdict"] == "regressed"


def test_a_spinning_background_thread_costs_only_its_own_side(done):
    assert row(done, "background_thread")["verdict"] == "regressed"


def test_sides_that_cannot_be_alive_together_alternate_whole_rounds(done):
    exclusive = row(done, "exclusive")
    assert exclusive["verdict"] == "regressed"
    assert any("whole rounds" in warning for warning in exclusive["warnings"])


@pytest.mark.parametrize(
    ("name", "verdict"), [("dropped", "removed"), ("added", "new"), ("raises_on_base", "new")]
)
def test_a_case_that_one_side_lacks_is_listed(done, name, verdict):
    assert row(done, name)["verdict"] == verdict


def test_an_existing_case_that_was_not_compared_is_pointed_out(done):
    assert any("such as raises_on_base" in warning for warning in done.json["warnings"])


def test_both_sides_are_stored(done, shared_project):
    table = pandas.read_parquet(shared_project.folder / ".benchgate/store/results")
    rows = table[(table.run_id == done.json["run_id"]) & (table.name == "faster")]
    assert sorted(rows[rows.metric == "time"].side) == ["base", "head"]


def test_the_run_can_be_exported(done, shared_project):
    exported = shared_project.run("export", done.json["run_id"], "--format", "csv")
    assert exported.returncode == 0
    assert "added_operator" in exported.stdout


@pytest.mark.parametrize("name", ["report.md", "report.html"])
def test_reports_hold_the_verdict_and_the_explanation(done, shared_project, name):
    text = (shared_project.folder.parent / name).read_text()
    assert "regressed" in text
    assert "aten::sort" in text
