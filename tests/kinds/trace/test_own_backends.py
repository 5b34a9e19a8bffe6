import sys

import pytest
from fixtures.kinds import workload_of

from benchgate.authoring import Skipped
from benchgate.errors import InputError
from benchgate.kinds.trace import cases

PERFETTO = """
    from perfetto.engine import count
    from .common import DEFAULT_METRICS, TraceAnalysis, TraceAnalysisMetrics

    class Analysis(TraceAnalysis):
        name = "theirs"

        def load(self, path):
            self.output.extra_metrics["count"] = count + self.warmup + self.iter
"""
FILE = "perfetto/backends/perfetto.py"


@pytest.fixture
def kineto(traces):
    for name in ("__init__.py", "backends/__init__.py", "backends/common.py"):
        traces.write(f"perfetto/{name}", "raise SystemExit('this must not run')")
    traces.write(FILE, PERFETTO)
    return traces


def test_a_backend_without_its_library_keeps_its_name_and_is_skipped(kineto):
    case = kineto.case("load", FILE)
    assert case.params["backend"] == "theirs"
    with pytest.raises(Skipped, match="needs the Python package perfetto"):
        workload_of(cases, case)


def test_a_folder_and_file_named_after_the_library_do_not_hide_it(kineto, tmp_path):
    (library := tmp_path / "site" / "perfetto").mkdir(parents=True)
    (library / "__init__.py").touch()
    (library / "engine.py").write_text("count = 100")
    sys.path.append(str(library.parent))
    assert kineto.measure("load", FILE)[1]["count"].value == 130


def test_a_missing_part_of_a_package_fails_instead_of_skipping(traces):
    traces.backend("def load(self, path): import json.gone")
    with pytest.raises(ModuleNotFoundError):
        traces.measure("load", "mine.py")


def test_a_file_may_hold_several_backends_and_their_base(traces):
    traces.write(
        "two.py",
        """
        import benchgate
        class Failure(Exception): ...
        class Cache(dict):
            def load(self, path): ...
        class Base(benchgate.TraceAnalysis):
            def load(self, path): ...
        class One(Base):
            name: str = "first"
        class Two(Base): ...
        """,
    )
    loads = [case for case in traces.cases(backends=["two.py"]) if case.name == "load"]
    assert [case.params["backend"] for case in loads] == ["first", "Two"]
    assert workload_of(cases, loads[1]).pilot([]).once


def test_two_backends_of_one_name_are_refused(traces):
    traces.backend("name = 'pandas'")
    with pytest.raises(InputError, match='both called "pandas"'):
        traces.cases(backends=["pandas", "mine.py"])


def test_a_task_of_one_backend_is_skipped_by_the_others(traces):
    traces.backend("def idle(self): ...")
    listed = traces.cases(backends=["pandas", "mine.py"], tasks=["idle"])
    with pytest.raises(Skipped, match='pandas has no task "idle"'):
        workload_of(cases, listed[1])
    with pytest.raises(Skipped, match="mine does not implement load"):
        workload_of(cases, listed[3])
    with pytest.raises(InputError, match='unknown task "busy"'):
        traces.cases(backends=["mine.py"], tasks=["busy"])


def test_run_may_be_overridden_and_the_output_is_filled(traces):
    traces.backend("""
        def load(self, path): ...
        def run(self, task):
            seen = {"load": self.output.latency["load"] > 0, "peak": "load" in self.output.peak_mem}
            return lambda: self.output.extra_metrics.update(seen, rows_per_second=len(task))
    """)
    _, readings = traces.measure("any", "mine.py", tasks=["any"])
    assert [readings[name].value for name in ("load", "peak", "rows_per_second")] == [1, 1, 3]
    assert readings["rows_per_second"].metric.better == "higher"


def test_an_extra_metric_that_cannot_be_compared_is_left_out_with_a_warning(traces):
    traces.backend("def load(self, path): self.output.extra_metrics.update(time=9e9, a=-1, b='x')")
    plan, readings = traces.measure("load", "mine.py")
    assert len(plan.warnings) == 3
    assert readings.keys() == {"time", "peak_memory"}
    assert readings["time"].method == "wall"


@pytest.mark.parametrize(
    "body",
    [
        "yield time.sleep(0.003)",
        "return type('Lazy', (), {'collect': lambda _: time.sleep(0.003)})()",
    ],
)
def test_a_lazy_answer_is_evaluated_inside_the_timing(traces, body):
    traces.backend(f"def load(self, path): ...\ndef group_kernels(self): {body}")
    assert traces.measure("group_kernels", "mine.py")[1]["time"].value >= 0.003


@pytest.mark.parametrize("answer", ["self.kept", "list(self.kept)"])
def test_a_cached_answer_is_timed_when_it_is_worked_out(traces, answer):
    traces.backend(f"""
        def load(self, path): self.kept = None
        def group_kernels(self):
            self.kept = self.kept or [time.sleep(0.02)]
            return {answer}
    """)
    plan, readings = traces.measure("group_kernels", "mine.py")
    assert plan.once
    assert "cached" in plan.warnings[0]
    assert readings["time"].value >= 0.02


def test_what_a_process_does_once_is_shown_but_not_taken_for_a_cache(traces):
    traces.backend("""
        compiled = []
        def load(self, path): ...
        def group_kernels(self):
            if not self.compiled:
                self.compiled.append(time.sleep(0.02))
    """)
    plan, readings = traces.measure("group_kernels", "mine.py")
    assert not plan.once
    assert "first_call_time" in plan.warnings[-1]
    assert readings["first_call_time"].value >= 0.02


def test_a_task_is_charged_for_what_load_keeps_but_not_for_its_peak(traces):
    traces.backend("""
        def load(self, path):
            self.kept = b"k" * (40 << 20)
            b"t" * (80 << 20)
        def group_kernels(self): ...
    """)
    peaks = [traces.measure(t, "mine.py")[1]["peak_memory"] for t in ("load", "group_kernels")]
    assert 100 << 20 < peaks[0].value < 140 << 20
    assert peaks[1].value < 60 << 20
