import pytest

from benchgate.records.metric import CALL_COUNTS

BACKEND = """
    import time
    from perfetto import rows
    from .common import TraceAnalysis

    class Mine(TraceAnalysis):
        name = "mine"

        def load(self, path):
            time.sleep({seconds})

        def group_kernels(self):
            time.sleep({seconds})
            return list(rows)
"""
TRACE = '{"traceEvents": [{"ph": "X", "cat": "kernel", "name": "k", "ts": 1, "dur": 2.5}]}'


def test_run_measures_each_input_and_fails_only_the_bad_one(project):
    project.write("good.json", TRACE)
    project.write("cut.json", TRACE[:-9])
    project.write(
        "suite.yaml",
        """
        rounds: 1
        benchmarks:
          - {kind: trace, inputs: [cut.json, good.json], backends: [duckdb], tasks: [group_kernels]}
        """,
    )
    done = project.run("run", "suite.yaml", "--json")
    assert done.returncode == 3
    cut, _, load, group = done.json["cases"]
    assert "cut.json is truncated" in cut["reason"]
    assert load["params"] == {"input": "good", "backend": "duckdb"}
    assert load["metrics"]["kernel_microseconds"]["value"] == 2.5
    # Importing duckdb, and the pandas that it imports, would take several times this.
    assert load["metrics"]["peak_memory"]["value"] < 20 << 20
    assert group["metrics"].keys() == {"time", "first_call_time", "peak_memory", *CALL_COUNTS}


@pytest.mark.parametrize("task", ["load", "group_kernels"])
def test_pr_runs_each_sides_own_backend(compared, task):
    (time,) = [c for c in compared if c["name"] == task and c["metric"] == "time"]
    assert time["verdict"] == "regressed", time


@pytest.fixture(scope="module")
def compared(shared_project, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "perfetto.py").write_text("rows = [1]")
    shared_project.write("perfetto/__init__.py", "")
    shared_project.write("trace.json", TRACE)
    shared_project.write(
        "suite.yaml",
        f"""
        env: {{PYTHONPATH: "{site}"}}
        benchmarks:
          - {{kind: trace, inputs: [trace.json], backends: [perfetto/b.py], tasks: [group_kernels]}}
        """,
    )
    for seconds in (0.001, 0.03):
        shared_project.write("perfetto/b.py", BACKEND.format(seconds=seconds))
        shared_project.commit()
    done = shared_project.run("pr", "suite.yaml", "--base", "HEAD~1", "--json")
    assert done.returncode == 1, done.stdout + done.stderr
    return done.json["comparisons"]
