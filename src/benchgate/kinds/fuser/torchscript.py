"""TorchScript's fusers: turning one on, and finding out whether it did anything."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.jit import _fuser

from benchgate.authoring import skip
from benchgate.kinds.fuser.graph import Compiled, Graph, cause, jit, walk

_PROFILING_CALLS = 4
"""Calls to make before looking for fusion. The executor optimizes only after watching some."""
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
"""Each fuser's name in messages, and the prefix of the nodes that hold what it fused."""
_PROBE = """graph(%x : Float(32, 32, device=cpu), %y : Float(32, 32, device=cpu)):
  %a : Tensor = aten::mul(%x, %y)
  %b : Tensor = aten::mul(%a, %x)
  %c : Tensor = aten::relu(%b)
  return (%c)
"""
"""A graph that every working fuser fuses."""


@contextlib.contextmanager
def turned_on(fuser: str, device: str) -> Iterator[None]:
    """Make ``fuser`` the only one at work in this process, or skip if it does not work here."""
    name = _TORCH_NAMES.get(fuser, fuser)
    with contextlib.ExitStack() as stack:
        stack.enter_context(_fuser.fuser(name))
        if name == "fuser0":
            # Use the legacy executor. Under the default, this fuser never learns the shapes.
            for switch in (jit._jit_set_profiling_executor, jit._jit_set_profiling_mode):
                stack.callback(switch, switch(False))
        if name == "fuser1":
            shapes = "STATIC" if fuser == "nnc-static" else "DYNAMIC"
            before = jit._jit_set_fusion_strategy([(shapes, 10)])
            stack.callback(jit._jit_set_fusion_strategy, before)
        if name == "fuser3":
            # Turn NNC off. Torch leaves it on, and its work would be credited to oneDNN.
            jit._jit_set_texpr_fuser_enabled(False)
        if name in _FUSERS:
            _require(fuser, _FUSERS[name][0], device)
        yield


def compile_graph(graph: Graph, inputs: Sequence[Any], fuser: str) -> Compiled:
    """Run a graph until it is optimized, and see whether it fused. Call it inside ``turned_on``."""
    # Make scalar inputs constants for oneDNN, which raises on a group's input that is no tensor.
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
    # Require two operators in a group, because oneDNN also makes groups of one.
    # It splits a lone ``add`` that has an alpha into two, with a ``mul`` that the graph never had.
    made_up = set() if graph.operators & {"aten::mul", "aten::mul_"} else {"aten::mul"}
    fused = any(sum(kind not in made_up for kind in _operators(group)) > 1 for group in groups)
    return Compiled(function, fused, lambda: _fallbacks(function, inputs) >= len(groups))


def _require(fuser: str, title: str, device: str) -> None:
    """Skip unless the fuser fuses the probe. Torch silently ignores a fuser that it lacks."""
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
    """Count the fusion groups that a call goes around, because their guard rejects its inputs."""
    with torch.autograd.profiler.profile() as profile:
        function(*inputs)
    return sum(event.name == "fallback_function" for event in profile.function_events)
