"""Compiles a graph with Inductor, and reads from the generated code whether it fused."""

import os
import re
from collections.abc import Sequence
from typing import Any

import torch
from torch._inductor import cpp_builder, exc
from torch._inductor.utils import run_and_get_code
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._triton import has_triton

from benchgate.authoring import skip
from benchgate.kinds.fuser.graph import Compiled, Graph

_GENERATED = re.compile(r"^ +((?:cpp|triton)_\w+)(?:\.run)?\(", re.MULTILINE)
_EXTERNAL = re.compile(r"^ +(?:\w+ = )?(?:extern_kernels|torch\.ops|aten)\.[\w.]+\(", re.MULTILINE)
_FREE = ("_unsafe_view", "empty", "empty_like", "empty_strided", "lift_fresh_copy")
"""Besides views, the operators that compute nothing."""


def require(device: str) -> None:
    lacks = f"torch {torch.__version__} cannot use Inductor on {device}"
    if torch._dynamo.config.disable or os.environ.get("TORCHDYNAMO_DISABLE") == "1":
        skip(f"{lacks}: TORCHDYNAMO_DISABLE or TORCH_COMPILE_DISABLE turns it off")
    if device == "cpu":
        try:
            cpp_builder.get_cpp_compiler()
        except exc.InvalidCxxCompiler:
            skip(f"{lacks}: it needs a C++ compiler; install g++, or set CXX")
    elif not has_triton():
        skip(f"{lacks}: it needs Triton, and a GPU that Triton supports")


def compile_graph(graph: Graph, inputs: Sequence[Any]) -> Compiled:
    # Trace it to FX first. Dynamo cannot see into TorchScript, and would run it uncompiled.
    traced = make_fx(graph.unfused(), _error_on_data_dependent_ops=False)(*inputs)
    if any(torch.Tag.data_dependent_output in operator.tags for operator in _operators(traced)):
        skip("it reads a tensor's value, which tracing for Inductor would turn into a constant")
    # Compile on one thread, or a pool of workers would start up while the case is being timed.
    function = torch.compile(traced, fullgraph=True, dynamic=False, options={"compile_threads": 1})
    _, modules = run_and_get_code(function, *inputs)
    traced.graph.eliminate_dead_code()  # Dropping an operator is not fusing it.
    names = (each.overloadpacket.__name__ for each in _operators(traced) if not each.is_view)
    computing = [name for name in names if name not in _FREE]
    return Compiled(function, shows_fusion("\n".join(modules), computing))


def shows_fusion(code: str, operators: Sequence[str]) -> bool:
    """Return whether the generated code has two of the graph's operators in one kernel."""
    calls = code.partition("def call(")[2].partition("\ndef ")[0]
    if calls.count("extern_kernels.addmm(") > operators.count("addmm"):
        return True  # It gave a product and its bias to the library as one call.
    kernels = _GENERATED.findall(calls)
    if not kernels:
        return False
    # A kernel is named after its operators, but names each only once...
    longest_first = "|".join(map(re.escape, sorted(set(operators), key=len, reverse=True)))
    if operators and any(len(re.findall(f"_(?:{longest_first})(?=_)", k)) > 1 for k in kernels):
        return True
    # ...so a chain of one operator shows only in the count.
    return len(kernels) + len(_EXTERNAL.findall(calls)) < len(operators)


def _operators(traced: torch.fx.GraphModule) -> list[Any]:
    targets = (node.target for node in traced.graph.nodes)
    return [target for target in targets if isinstance(target, torch._ops.OpOverload)]
