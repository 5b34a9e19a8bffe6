"""One pull request, counted by the real callgrind."""

import os
import shutil

import pandas
import pytest

pytestmark = pytest.mark.skipif(
    not shutil.which("valgrind") and not os.environ.get("CI"), reason="needs valgrind"
)

LIBRARY = """
    import torch

    def make():
        return torch.ones({size})

    def double(x):
        return x + x
"""

BENCHMARKS = """
    import torch

    import mylib
    from benchgate import benchmark

    @benchmark
    def planted():
        x = mylib.make()
        return lambda: x.cumsum(0)

    @benchmark
    def untouched():
        x = torch.ones(8)
        return lambda: mylib.double(x)
"""


@pytest.fixture(scope="module")
def done(shared_project):
    project = shared_project
    project.write("mylib.py", LIBRARY.format(size=10_000))
    project.write("benchmarks/ops.py", BENCHMARKS)
    project.write(
        "suite.yaml",
        """
        env: {BENCHGATE_COUNTER: callgrind}
        benchmarks: [{path: benchmarks/ops.py, metrics: [instructions]}]
        """,
    )
    project.commit()
    project.write("mylib.py", LIBRARY.format(size=10_112) + "\n    NAMES = dir(torch)\n")
    return project.run("pr", "suite.yaml", "--base", "main", "--json", "--markdown", "report.md")


def row(done, name, metric="instructions"):
    (found,) = [c for c in done.json["comparisons"] if (c["name"], c["metric"]) == (name, metric)]
    return found


def test_one_percent_more_work_in_an_operator_fails_the_gate(done):
    assert (done.returncode, row(done, "planted")["verdict"]) == (1, "regressed")
    assert row(done, "planted")["ratio"] == pytest.approx(1.01, abs=0.003)


def test_the_regression_names_the_function_that_did_the_work(done, shared_project):
    assert "cumsum" in (shared_project.folder / "report.md").read_text()


def test_untouched_code_repeats_within_a_thousandth_on_another_heap(done):
    untouched = row(done, "untouched")
    assert untouched["verdict"] == "unchanged"
    assert 0.999 < untouched["low"] <= untouched["high"] < 1.001


def test_the_allocator_is_stored_apart_with_the_source_and_nothing_is_timed(done, shared_project):
    stored = pandas.read_parquet(shared_project.folder / ".benchgate/store/results")
    head = stored[(stored.name == "untouched") & (stored.side == "head")].set_index("metric")
    assert set(head.index) == {"instructions", "allocator_instructions"}
    assert set(zip(head.method, head.rounds, strict=True)) == {("callgrind", 2)}
    assert 2_000 < head.value.instructions < 30_000
    assert 0.03 < head.value.allocator_instructions / head.value.instructions < 0.3


def test_callgrind_leaves_no_files(done, shared_project):
    assert not list(shared_project.folder.glob(".benchgate/runs/*/counts-*"))
