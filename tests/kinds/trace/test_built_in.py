import gzip
import sys
from pathlib import Path

import pytest
from fixtures.kinds import workload_of
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import benchgate.configs
from benchgate.authoring import Skipped
from benchgate.configs.benchmarks.generate_trace import write_trace
from benchgate.kinds.trace import cases
from benchgate.kinds.trace.duckdb_backend import DuckDBAnalysis
from benchgate.kinds.trace.session import Session
from benchgate.kinds.trace.tasks import TASKS

REAL = Path(__file__).parents[4] / "shared" / "data" / "traces"
both = pytest.mark.parametrize("backend", ["pandas", "duckdb"])


def answers(traces, backend, **options):
    session = Session(traces.case("load", backend, **options))
    session.load()
    found = [session.task(task)() for task in TASKS]
    for task, answer in zip(TASKS, found, strict=True):
        session.check(task, answer)
    return found


@both
@pytest.mark.skipif(not REAL.is_dir(), reason="the real traces in ../shared are absent")
@pytest.mark.parametrize(
    ("name", "totals", "gemm"),
    [
        ("alexnet", [79, 16, 10692], "ampere_sgemm"),
        ("mi250_minitoy", [14, 12, 110.881], "Cijk_"),
        ("cpu_only", [0, 0, 0], None),
    ],
)
def test_real_traces_give_their_known_totals(traces, backend, name, totals, gemm):
    inputs = [str(REAL / f"{name}.json.gz")]
    _, readings = traces.measure("load", backend, inputs=inputs)
    assert [readings[m].value for m in ("kernels", "kernel_names", "kernel_microseconds")] == totals
    gemms = answers(traces, backend, inputs=inputs)[0]
    assert any(each.startswith(gemm) for each in gemms) if gemm else gemms == []


@both
@pytest.mark.parametrize("category", ["kernel", "Kernel"])
def test_the_tasks_order_and_sum_only_kernels(traces, backend, category):
    kernels = [("b_gemm", 5, 1.5), ("fill", 1, 2), ("b_gemm", 3, 2.5), ("Cijk_A", 4, 1)]
    traces.trace("trace.json", kernels, category)
    assert answers(traces, backend) == [
        ["b_gemm", "Cijk_A"],
        [(1, 2, "fill"), (3, 2.5, "b_gemm"), (4, 1, "Cijk_A"), (5, 1.5, "b_gemm")],
        [("b_gemm", 4, 2, 2), ("Cijk_A", 1, 1, 1), ("fill", 2, 2, 1)],
    ]


@both
def test_a_kernel_with_no_end_time_does_not_cost_the_trace(traces, backend):
    traces.trace("trace.json", [("k", 1615207264505000, -1615207264505000), ("k", 1, 2.5)])
    _, readings = traces.measure("load", backend)
    assert readings["kernels"].value == 2
    assert "kernel_microseconds" not in readings


@both
def test_only_the_first_thirty_kernels_are_selected(traces, backend):
    traces.trace("trace.json", [("k", 40 - n, 1) for n in range(40)])
    assert [row[0] for row in answers(traces, backend)[1]] == list(range(1, 31))


@both
def test_gemm_names_are_plain_text(traces, backend):
    traces.trace("trace.json", [("nvjet_'%.", 2, 1), ("nvjetx'ab", 1, 1), ("gemm", 3, 1)])
    assert answers(traces, backend, gemm_names=["nvjet_'%."])[0] == ["nvjet_'%."]


@both
def test_a_trace_with_no_events_gives_empty_answers(traces, backend):
    traces.write("trace.json", '{"traceEvents": []}')
    assert answers(traces, backend) == [[], [], []]


@settings(
    derandomize=True,
    deadline=None,
    max_examples=15,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["gemm", "Gemm", "é_gemm", "Cijk_", "CijkX", "", "NA", "12", "😀"]),
            st.sampled_from([0, 1, 1695835573023613, 1695835573023614, 4203669603771.648]),
            st.floats(0, 1e6) | st.integers(0, 99),
        ),
        min_size=25,
        max_size=45,
    )
)
def test_the_backends_agree_through_ties_and_odd_names(traces, kernels):
    traces.trace("trace.json", kernels)
    assert answers(traces, "pandas")[:2] == answers(traces, "duckdb")[:2]


@pytest.mark.parametrize("task", ["load", "select_kernels"])
def test_a_backend_that_is_a_microsecond_off_is_not_timed(traces, monkeypatch, task):
    traces.trace("trace.json", [("k", 1695835573023613, 1)])
    monkeypatch.setattr(DuckDBAnalysis, "select_kernels", lambda _: [(1695835573023614.0, 1, "k")])
    with pytest.raises(ValueError, match=r"select_kernels is wrong.*row 1"):
        traces.measure(task, "duckdb")


@both
def test_load_does_all_the_reading(traces, backend):
    session = Session(traces.case("load", backend))
    session.load()
    session.trace.path.unlink()
    assert len(session.task("select_kernels")()) == 3


def test_duckdb_keeps_to_the_threads_of_the_case_and_installs_nothing(traces):
    database = Session(traces.case("load", "duckdb", threads=3))._backend._database
    query = "SELECT current_setting('threads'), current_setting('autoinstall_known_extensions')"
    assert database.execute(query).fetchone() == (3, False)


@pytest.mark.slow
def test_duckdb_loads_a_trace_past_its_default_limit(traces):
    traces.write("trace.json", '{"traceEvents": [], "note": "' + "x" * (33 << 20) + '"}')
    assert answers(traces, "duckdb") == [[], [], []]


def test_a_missing_extra_is_skipped(traces, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    with pytest.raises(Skipped, match="needs the Python package duckdb"):
        workload_of(cases, traces.case("load", "duckdb"))


def test_the_shipped_trace_is_what_the_generator_writes(tmp_path):
    write_trace(tmp_path / "new.json", 1)
    shipped = Path(benchgate.configs.__file__).parent / "benchmarks" / "training.json.gz"
    assert gzip.decompress(shipped.read_bytes()) == (tmp_path / "new.json").read_bytes()
