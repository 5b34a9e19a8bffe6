"""What the counts and the time cover, with real compiles."""

import gc
import os

import pytest
import torch._dynamo
from fixtures.kinds import workload_of

from benchgate.harness.counting.calls import UncountableError
from benchgate.kinds.compile_time import cases
from benchgate.kinds.compile_time.cases import count

WORK, COMPILE = "instruction_count", "compile_time_instruction_count"
COMPILING = """
    def backend(graph, inputs):
        meter.spend(100)
        meter.seen.append(gc.isenabled())
        return graph

    class Compiling(Plain):
        def _prepare(self):
            torch._dynamo.reset()
            meter.spend(10_000)
        def _work(self):
            meter.spend(1)
            torch.compile(lambda x: x + 1, backend=backend)(torch.ones(1))
"""


def test_both_counts_come_from_one_run_and_each_covers_its_own_part(expand, meter):
    (case,) = expand(
        f"{COMPILING}\n    collect(Compiling().enable_compile_time_instruction_count())",
        iterations=2,
    )
    counts = count(case, meter)
    assert (counts[WORK].instructions, counts[COMPILE].instructions) == (101, 100)
    assert meter.seen == [False, False, True, True]
    assert gc.isenabled()


def test_garbage_is_collected_before_each_compile(expand, meter):
    script = """
    class Cycle:
        def __init__(self): self.own = self
        def __del__(self): meter.seen.append("freed")
    Compiling._prepare = lambda self: (torch._dynamo.reset(), Cycle())
    Compiling().with_iterations(2).enable_compile_time_instruction_count().collect_all()
    """
    count(*expand(COMPILING + script), meter)
    assert meter.seen == ["freed", False, "freed", False]


def test_the_result_is_the_least_of_five_iterations_each_prepared(expand, meter):
    (case,) = expand("""
        costs = iter([9, 7, 3, 8, 4, 1])
        Plain._prepare_once = lambda self: meter.seen.append("once")
        Plain._prepare = lambda self: meter.seen.append("each")
        Plain._work = lambda self: meter.spend(next(costs))
        collect(Plain())
    """)
    assert count(case, meter)[WORK].instructions == 3
    assert meter.seen == ["once", *["each"] * 5]


@pytest.mark.parametrize(
    ("work", "error", "message"),
    [("None", RuntimeError, "compiled nothing"), ("1 / 0", ZeroDivisionError, "division")],
)
def test_no_compile_is_an_error_and_no_error_leaves_dynamo_changed(
    expand, meter, work, error, message
):
    hook = torch._dynamo.utils._instruction_counter
    (case,) = expand(f"Plain._work = lambda self: {work}; collect(Plain())", metrics=[COMPILE])
    with pytest.raises(error, match=message):
        count(case, meter)
    assert not torch._dynamo.config.record_compile_time_instruction_count
    assert torch._dynamo.utils._instruction_counter is hook
    assert gc.isenabled()


def test_a_torch_without_the_private_hook_is_named(expand, meter, monkeypatch):
    (case,) = expand("collect(Plain())", metrics=[COMPILE])
    monkeypatch.delattr("torch._dynamo.utils._instruction_counter")
    with pytest.raises(UncountableError, match=r"lacks torch\._dynamo\.utils"):
        count(case, meter)


def test_the_timed_call_meets_empty_caches_whatever_set_up_left(expand, meter, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", os.getcwd())  # noqa: PTH109
    monkeypatch.setenv("TRITON_CACHE_DIR", os.getcwd())  # noqa: PTH109
    (case,) = expand("""
        from torch._inductor.runtime.cache_dir_utils import cache_dir, triton_cache_dir
        Plain._prepare_once = lambda self: open(os.path.join(cache_dir(), "graph"), "w").close()
        def work(self):
            assert os.listdir(cache_dir()) == []
            assert triton_cache_dir(0).startswith(cache_dir())
            assert torch._inductor.config.fx_graph_remote_cache is False
            meter.seen.append(cache_dir())
        Plain._work = work
        Plain().collect_all()
    """)
    (reading,) = workload_of(cases, case).sample(1)
    assert (reading.metric.name, reading.method) == ("time", "wall, cold caches")
    (folder,) = meter.seen
    assert not os.path.exists(folder)  # noqa: PTH110
