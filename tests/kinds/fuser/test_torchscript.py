import pytest
import torch

from benchgate.authoring import Skipped
from benchgate.kinds.fuser.checking import Reference
from benchgate.kinds.fuser.graph import Graph
from benchgate.kinds.fuser.torchscript import compile_graph, turned_on

needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


def compiled(text, fuser):
    graph = Graph(text, "cpu")
    with turned_on(fuser, "cpu"):
        result = compile_graph(graph, graph.inputs(), fuser)
        Reference(graph).check(result.function)
    return result, graph


def operators_run(function, graph):
    inputs = graph.inputs()
    with torch.autograd.profiler.profile() as profile:
        function(*inputs)
    return {event.name for event in profile.function_events}


@needs_onednn
def test_onednn_really_fuses_and_no_fuser_does_not(ir):
    for fuser, fuses in (("fuser3", True), ("no_fuser", False)):
        result, graph = compiled(ir("matmul(%x, %y)", "relu(%0)"), fuser)
        assert result.fused is fuses
        assert ("aten::relu" not in operators_run(result.function, graph)) is fuses


@needs_onednn
@pytest.mark.parametrize(
    "steps",
    [
        ["matmul(%x, %y)"],
        ["sin(%x)", "cos(%0)", "sin(%1)"],
        ["%two : int = prim::Constant[value=2]()", "add(%x, %y, %two)"],
    ],
)
def test_a_fuser_that_works_may_find_nothing_to_fuse(ir, steps):
    assert compiled(ir(*steps), "fuser3")[0].fused is False


@needs_onednn
def test_onednn_takes_a_graph_with_a_scalar_input(ir):
    text = ir("add(%x, %x, %alpha)", "relu(%0)", inputs="%x : Float(32, 32), %alpha : int")
    assert compiled(text, "fuser3")[0].fused


@needs_onednn
def test_a_group_whose_guard_turns_the_inputs_away_is_bypassed(ir):
    graph = Graph(ir("mul(%x, %y)", "relu(%0)"), "cpu")

    class GrowingInputs:
        size = 1

        def __iter__(self):
            self.size += 1
            return iter([torch.ones(self.size, 2)] * 2)

    with turned_on("fuser3", "cpu"):
        assert compile_graph(graph, GrowingInputs(), "fuser3").bypassed()
        assert not compile_graph(graph, graph.inputs(), "fuser3").bypassed()


@pytest.mark.parametrize(
    ("fuser", "title"),
    [("fuser0", "the legacy fuser"), ("fuser2", "nvFuser"), ("nvfuser", "nvFuser")],
)
def test_a_fuser_that_torch_would_run_unfused_is_skipped(ir, fuser, title):
    with pytest.raises(Skipped, match=f"lacks {title} on cpu"):
        compiled(ir("mul(%x, %y)", "relu(%0)"), fuser)


@pytest.mark.parametrize("fuser", ["fuser1", "nnc-static", "nnc-dynamic"])
def test_nnc_fuses_if_torch_has_llvm_and_is_skipped_if_not(ir, fuser):
    text = ir("mul(%x, %y)", "relu(%0)")
    if torch._C._llvm_enabled():
        assert compiled(text, fuser)[0].fused
    else:
        with pytest.raises(Skipped, match="lacks NNC on cpu: LLVM Backend not found"):
            compiled(text, fuser)
