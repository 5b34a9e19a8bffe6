import pytest
import torch

from benchgate.authoring import Skipped
from benchgate.kinds.fuser import inductor
from benchgate.kinds.fuser.checking import Reference
from benchgate.kinds.fuser.graph import Graph

TRITON = """
def call(self, args):
    buf0 = empty_strided_cuda((8,), (1,), torch.float32)
    {}

def benchmark_compiled_module(times=10):
    triton_poi_fused_add_relu_9.run(buf0)
"""


@pytest.mark.slow
def test_inductor_really_fuses_and_says_so_again_when_its_cache_has_the_graph(ir):
    inputs = "%x : Float(32, 32, strides=[1, 32]), %n : int"
    graph = Graph(ir("mul(%x, %n)", "mul(%0, %x)", inputs=inputs), "cpu")
    for _ in range(2):
        result = inductor.compile_graph(graph, graph.inputs())
        assert result.fused
    Reference(graph).check(result.function)
    inputs = graph.inputs()
    with torch.autograd.profiler.profile() as profile:
        result.function(*inputs)
    assert "aten::mul" not in {event.name for event in profile.function_events}


def test_a_library_call_among_views_and_dead_code_is_not_fusion(ir):
    graph = Graph(ir("t(%x)", "sin(%y)", "mm(%0, %y)"), "cpu")
    assert inductor.compile_graph(graph, graph.inputs()).fused is False


@pytest.mark.parametrize(
    ("calls", "operators", "fused"),
    [
        (["triton_poi_fused_mul_0.run(a)"], ["mul", "mul"], True),
        (
            ["triton_red_fused_mul_sum_0.run(a)", "triton_per_fused_sum_1.run(a)"],
            ["mul", "sum"],
            True,
        ),
        (["extern_kernels.mm(a, b, out=c)", "triton_poi_fused_sin_0.run(c)"], ["mm", "sin"], False),
        (["extern_kernels.addmm(c, a, b, out=d)"], ["mm", "add"], True),
        (["extern_kernels.addmm(c, a, b, out=d)"], ["addmm"], False),
        (["b = torch.ops.aten.sort.default(a)", "cpp_fused_sin_view_0(b)"], ["sort", "sin"], False),
        (["cpp_fused__log_softmax_0(a)", "cpp_fused_log_1(a)"], ["_log_softmax", "log"], False),
    ],
)
def test_fusion_is_read_from_the_generated_calls(calls, operators, fused):
    assert inductor.shows_fusion(TRITON.format("\n    ".join(calls)), operators) is fused


def test_a_graph_that_reads_a_value_is_skipped_not_frozen_at_that_value(ir):
    text = ir("max(%x)", "%v : Scalar = aten::item(%0)", "mul(%y, %v)")
    graph = Graph(text, "cpu")
    with pytest.raises(Skipped, match="reads a tensor's value"):
        inductor.compile_graph(graph, graph.inputs())


def test_it_is_skipped_without_a_compiler_or_when_turned_off(monkeypatch):
    no_compiler = torch._inductor.config.patch({"cpp.cxx": ("no-such-compiler",)})
    with no_compiler, pytest.raises(Skipped, match="needs a C\\+\\+ compiler"):
        inductor.require("cpu")
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "1")
    with pytest.raises(Skipped, match="turns it off"):
        inductor.require("cpu")
