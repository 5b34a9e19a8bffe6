"""TorchScript's fusers: turning one on, and finding out whether it did anything."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.jit import _fuser

from benchgate.authoring import skip
from benchgate.kinds.fuser.graph import Compiled, Graph, cause, jit, walk

_PROFILING_CALLS = 4
"""The executor watches the first calls, and only then optimizes."""
_TORCH_NAMES = {
    "no_fuser": "none",
    "nnc-static": "fuser1",
    "nnc-dynamic": "fuser1",
    "nvfuser": "fuser2",
}
_FUSERS = {
    "fuser0": ("the legacy fuser", "prim::FusionGroup"),
    "fuser1": ("NNC", "prim::TensorExpr"),
    "fuser2": ("nvFuser", "prim::CudaFusionGroup"),
    "fuser3": ("oneDNN Graph", "prim::oneDNNFusionGroup"),
}
"""What each is called, and how the kind of its fusion groups begins."""
_PROBE = """graph(%x : Float(32, 32, device=cpu), %y : Float(32, 32, device=cpu)):
  %a : Tensor = aten::mul(%x, %y)
  %b : Tensor = aten::mul(%a, %x)
  %c : Tensor = aten::relu(%b)
  return (%c)
"""
"""Every fuser that works fuses this."""


@contextlib.contextmanager
def turned_on(fuser: str, device: str) -> Iterator[None]:
    """Make ``fuser`` the only one at work in this process, or skip if it does not work here."""
    name = _TORCH_NAMES.get(fuser, fuser)
    with contextlib.ExitStack() as stack:
        stack.enter_context(_fuser.fuser(name))
        if name == "fuser0":
            # Under the default executor it never learns the shapes that it needs.
            for switch in (jit._jit_set_profiling_executor, jit._jit_set_profiling_mode):
                stack.callback(switch, switch(False))
        if name == "fuser1":
            shapes = "STATIC" if fuser == "nnc-static" else "DYNAMIC"
            before = jit._jit_set_fusion_strategy([(shapes, 10)])
            stack.callback(jit._jit_set_fusion_strategy, before)
        if name == "fuser3":
            # Torch leaves NNC on, which would fuse the rest under oneDNN's name.
            jit._jit_set_texpr_fuser_enabled(False)
        if name in _FUSERS:
            _require(fuser, _FUSERS[name][0], device)
        yield


def compile_graph(graph: Graph, inputs: Sequence[Any], fuser: str) -> Compiled:
    """Call this while the fuser is turned on."""
    # oneDNN takes a scalar input into its group, and then raises because it is no tensor.
    function = graph.function(constant_scalars=fuser == "fuser3")
    for _ in range(_PROFILING_CALLS):
        function(*inputs)
    name = _TORCH_NAMES.get(fuser, fuser)
    if name not in _FUSERS:
        return Compiled(function, fused=False)
    groups = [
        node.g("Subgraph")
        for node in walk(jit._last_executed_optimized_graph())
        if node.kind().startswith(_FUSERS[name][1]) and node.hasAttribute("Subgraph")
    ]
    # oneDNN also makes a group of a lone operator, which is another kernel but no fusion.
    # It splits a lone ``add`` that has an alpha into two, with a ``mul`` that the graph never had.
    made_up = set() if graph.operators & {"aten::mul", "aten::mul_"} else {"aten::mul"}
    fused = any(sum(kind not in made_up for kind in _operators(group)) > 1 for group in groups)
    return Compiled(function, fused, lambda: _fallbacks(function, inputs) >= len(groups))


def _require(fuser: str, title: str, device: str) -> None:
    """Torch accepts the name of a fuser that it lacks, and runs unfused."""
    probe = Graph(_PROBE, device)
    lacks = f"torch {torch.__version__} lacks {title} on {device}"
    try:
        fused = compile_graph(probe, probe.inputs(), fuser).fused
    except RuntimeError as error:
        skip(f"{lacks}: {cause(error)}")
    if not fused:
        skip(f"{lacks}: it leaves even a chain of pointwise operators unfused")


def _operators(group: Any) -> Iterator[str]:
    for node in walk(group):
        if node.hasAttribute("Subgraph"):
            yield from _operators(node.g("Subgraph"))
        elif not node.kind().startswith("prim::"):
            yield node.kind()


def _fallbacks(function: Any, inputs: Sequence[Any]) -> int:
    """Count the groups whose guard turns these inputs away: the graph still shows them."""
    with torch.autograd.profiler.profile() as profile:
        function(*inputs)
    return sum(event.name == "fallback_function" for event in profile.function_events)
