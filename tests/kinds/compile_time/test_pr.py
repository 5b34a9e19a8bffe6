"""One real comparison of a compile, counted by callgrind, and one run of cold times."""

import json
import os
import shutil

import pytest

from benchgate.store.location import open_store
from benchgate.store.runs import read_run

COMPILE = "compile_time_instruction_count"
SCRIPT = """
    import sys
    import torch
    from benchmark_base import BenchmarkBase
    from compiler import backend

    class Benchmark(BenchmarkBase):
        def name(self): return f"add_{self.device()}"
        def _prepare(self): torch._dynamo.reset()
        def _work(self):
            torch.compile(lambda x: x + 1, backend=backend)(torch.ones(3, device=self.device()))

    if __name__ == "__main__":
        for device in ("cpu", "cuda"):
            benchmark = Benchmark("add", device).with_iterations(2)
            benchmark.enable_compile_time_instruction_count()
            benchmark.collect_all().append_results(sys.argv[1])
"""
BACKEND = """
    def backend(graph, inputs):
        for _ in range({}):
            pass
        return graph
"""
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
needs_valgrind = pytest.mark.skipif(
    not shutil.which("valgrind") and "CI" not in os.environ, reason="no valgrind"
)


@pytest.fixture(scope="module")
def compared(shared_project):
    project = shared_project
    project.write("benchmarks/add.py", SCRIPT)
    project.write("expected.csv", f"add_cpu,{COMPILE},1000,0.1\nadd_cuda,{COMPILE},1000,0.1\n")
    project.write(
        "suite.yaml",
        f"""
        expectations: expected.csv
        pass_env: BENCHGATE_COUNTER
        benchmarks: [{{kind: compile_time, path: benchmarks, metrics: [{COMPILE}]}}]
        """,
    )
    project.write("compiler.py", BACKEND.format(1000))
    project.commit()
    project.write("compiler.py", BACKEND.format(5700))
    env = NO_GPU | {"BENCHGATE_COUNTER": "callgrind"}
    # On a busy machine, callgrind takes longer than project.run waits.
    with project.start("pr", "suite.yaml", "--base", "HEAD", "--json", env=env) as done:
        try:
            stdout, stderr = done.communicate(timeout=1800)
        finally:
            done.kill()
    assert done.returncode == 1, stderr
    run = read_run(open_store(str(project.folder / ".benchgate/store")), "latest")
    return json.loads(stdout), run


@pytest.mark.slow
@needs_valgrind
def test_one_percent_more_work_in_a_compile_is_a_regression(compared):
    found = {comparison["name"]: comparison for comparison in compared[0]["comparisons"]}
    assert (found["add_cpu"]["metric"], found["add_cpu"]["verdict"]) == (COMPILE, "regressed")
    assert 1.006 < found["add_cpu"]["ratio"] < 1.015
    assert all(c.gated for c in compared[1].comparisons if c.verdict == "regressed")
    assert found["add_cuda"]["verdict"] == "skipped"


@pytest.mark.slow
@needs_valgrind
def test_a_compile_s_count_repeats_within_a_thousandth(compared):
    measurements = [found for result in compared[1].results for found in result.measurements]
    assert len(measurements) == 2
    for measurement in measurements:
        first, second = (sample.value for sample in measurement.samples)
        assert first == pytest.approx(second, rel=0.001)


@pytest.mark.slow
@needs_valgrind
def test_the_suite_s_expectations_are_held_against_head(compared):
    run = compared[1]
    head = next(r for r in run.results if r.side == "head" and r.measurements)
    assert [(check.name, check.finding, check.actual) for check in run.checks] == [
        ("add_cpu", "REGRESSION", round(head.measurements[0].value)),
        ("add_cuda", "SKIPPED", None),
    ]


def test_every_timed_compile_is_the_first_of_a_process_with_the_same_imports(project):
    project.write(
        "cold.py",
        """
        import json, os, sys
        import torch
        from benchgate import BenchmarkBase

        class Cold(BenchmarkBase):
            def _prepare(self):
                with open("seen.jsonl", "a") as file:
                    inductor = "torch._inductor.pattern_matcher" in sys.modules
                    print(json.dumps([os.getpid(), inductor, len(sys.modules)]), file=file)
            def _work(self):
                torch.compile(lambda x: x + 1, backend="eager")(torch.ones(3))
                import torch._inductor.pattern_matcher as _

        Cold("cold", "cpu", "eager").collect_all()
        """,
    )
    project.write("suite.yaml", "{rounds: 2, benchmarks: [{kind: compile_time, path: cold.py}]}")
    done = project.run("run", "suite.yaml", "--json")
    assert done.returncode == 0, done.stderr
    assert list(done.json["cases"][0]["metrics"]) == ["time"]
    _, first, second = map(json.loads, (project.folder / "seen.jsonl").read_text().splitlines())
    assert first[0] != second[0]
    assert first[1:] == second[1:]
    assert first[1] is False
    stored = read_run(open_store(str(project.folder / ".benchgate/store")), "latest")
    assert stored.results[0].details["backend"] == "eager"
