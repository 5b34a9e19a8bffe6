"""A parsed graph, from which fresh functions and inputs are made."""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.jit._fuser import optimized_execution

from benchgate.errors import InputError
from benchgate.kinds.fuser import ir
from benchgate.kinds.fuser.inputs import Alteration, TensorInput, declare

jit: Any = torch._C
"""TorchScript's bindings, most of which have no type stubs."""

Function = Callable[..., Any]

_INDEXING = re.compile(
    r"aten::(embedding|index|gather|scatter|take|nll_loss|cross_entropy|one_hot)"
)
_NARROW_DTYPES = {"BFloat16": torch.bfloat16, "Half": torch.float16}


class Graph:
    def __init__(self, text: str, device: str) -> None:
        """Raise InputError for text that cannot be run."""
        text = ir.tidy(text)
        ir.check(text)
        # Turn off requires_grad: only the forward pass is timed, not recording for a backward.
        self._text = ir.without_grad(ir.on_device(text, device))
        code = ir.without_strings(text)
        self._indexes = bool(_INDEXING.search(code))
        self._elided = ir.elided_constants(text)
        try:
            # Parse with constants as <Tensor>, which stay empty. Filled, they may not fit memory.
            parsed = jit.parse_ir(ir.elide_constants(self._text), parse_tensor_constants=True)
            self._inputs = [declare(value, at, device) for at, value in enumerate(parsed.inputs())]
        except (RuntimeError, IndexError, ValueError) as error:
            raise InputError(f"torch cannot parse it: {_parse_error(error)}") from None
        for node in walk(parsed):
            if not node.kind().startswith("prim::") and node.schema() == "(no schema)":
                types = ", ".join(str(value.type()) for value in node.inputs())
                raise InputError(f"this torch has no operator {node.kind()}({types})")
        if not list(parsed.outputs()):
            raise InputError("it returns nothing, so a fuser may drop all of its work")
        self._constants = [_like(node) for node in _tensor_constants(parsed)]
        if len(self._constants) != len(self._elided):
            raise InputError("it has a tensor in an attribute that is not called value")
        self.operators = {node.kind() for node in walk(parsed)}
        self.is_random = any(node.isNondeterministic() for node in walk(parsed))
        self.narrow_dtypes = [dtype for name, dtype in _NARROW_DTYPES.items() if f"{name}(" in code]
        """The 16-bit dtypes that it uses anywhere, even if only for intermediate values."""

    @property
    def input_bytes(self) -> int:
        tensors = [each for each in self._inputs if isinstance(each, TensorInput)]
        return sum(tensor.bytes for tensor in (*tensors, *self._constants))

    def inputs(self, alter: Alteration | None = None) -> list[Any]:
        """Make the inputs anew. ``alter`` changes the storage of each floating-point tensor."""
        return [
            each.make(position, self._indexes, alter) if isinstance(each, TensorInput) else each
            for position, each in enumerate(self._inputs)
        ]

    def function(self, constant_scalars: bool = False) -> Function:
        """Return a new TorchScript function. An old one would keep the plan of its first runs."""
        parsed = jit.parse_ir(self._text, parse_tensor_constants=True)
        self._fill_constants(parsed)
        if constant_scalars:
            self._fix_scalars(parsed)
        parsed.makeMultiOutputIntoTuple()
        function: Function = jit._create_function_from_graph("forward", parsed)
        jit._jit_pass_erase_shape_information(function.graph)  # type: ignore[attr-defined]
        return function

    def unfused(self) -> Function:
        """Return a function that runs operator by operator, whichever fuser is on."""
        function = self.function()

        def run(*inputs: Any) -> Any:
            with optimized_execution(False):
                return function(*inputs)

        return run

    def _fix_scalars(self, parsed: Any) -> None:
        with parsed.insert_point_guard(next(parsed.nodes(), parsed.return_node())):
            for value, given in zip(parsed.inputs(), self._inputs, strict=True):
                if not isinstance(given, TensorInput):
                    value.replaceAllUsesWith(parsed.insertConstant(given))

    def _fill_constants(self, parsed: Any) -> None:
        """Fill the constants that the text shortens to ``<Tensor>``. Torch leaves them empty."""
        for index, node in enumerate(_tensor_constants(parsed)):
            if self._elided[index]:
                node.t_("value", _like(node).make(len(self._inputs) + index, self._indexes))


@contextlib.contextmanager
def naming(name: str, path: Path) -> Iterator[None]:
    """Put the graph's name and file in front of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f'the graph "{name}" in {path.name}: {error}') from None


def walk(block: Any) -> Iterator[Any]:
    """Yield the nodes of a graph, with those in its branches and loops."""
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from walk(inner)


def cause(error: BaseException) -> str:
    """Return the line of an error that says what went wrong, without TorchScript's traceback."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    causes = [line for line in lines if line.startswith("RuntimeError: ")]
    return (causes or lines or [type(error).__name__])[0].removeprefix("RuntimeError: ")


def _tensor_constants(parsed: Any) -> list[Any]:
    return [
        node for node in walk(parsed) if node.hasAttribute("value") and node.kindOf("value") == "t"
    ]


def _like(node: Any) -> TensorInput:
    value = node.t("value")
    return TensorInput(list(value.shape), list(value.stride()), value.dtype, value.device)


def _parse_error(error: Exception) -> str:
    """Return torch's complaint and the line that it points at, as one line."""
    if re.match(r"(sizes|strides|dtype|device) INTERNAL ASSERT", str(error)):
        return "a tensor constant needs its whole type, as in Float(8, strides=[1], device=cpu)"
    lines = str(error).strip().splitlines()
    marked = [lines[at - 1].strip() for at, line in enumerate(lines) if line.endswith("<--- HERE")]
    return " ".join([cause(error), *marked[:1]])


@dataclass(frozen=True)
class Compiled:
    """What a fuser made of a graph."""

    function: Function
    fused: bool
    """Whether two or more of the graph's operators run as one kernel."""
    bypassed: Callable[[], bool] = lambda: False
    """Returns whether calls go around the fused kernels. It profiles, so only a pilot calls it."""
