"""The values that a callable holds: its inputs, and the state that its calls change."""

import contextlib
import functools
import itertools
import types
from collections.abc import Callable, Iterator

import torch

_MOST = 64
_DEPTH = 5


def held_values(call: Callable[[], object]) -> list[object]:
    """Return tensors, arrays, models and whole numbers, with a sequence's length for itself."""
    with contextlib.suppress(Exception):  # A user's container may raise when it is read.
        return list(itertools.islice(_walk(call, _DEPTH), _MOST))
    return []


def held_tensors(values: list[object]) -> list[object]:
    """Return the values, with a model's last few parameters in its place."""
    found: list[object] = []
    for value in values:
        is_model = isinstance(value, torch.nn.Module)
        found += [*torch.nn.Module.parameters(value)][-4:] if is_model else [value]  # type: ignore[arg-type]
    return found


def _walk(value: object, depth: int) -> Iterator[object]:
    if isinstance(value, torch.Tensor | torch.nn.Module | int) or type(value).__name__ == "ndarray":
        yield value
    elif isinstance(value, list | tuple | str | bytes | range):
        yield len(value)
    for inner in itertools.islice(_contents(value), 8) if depth else ():
        yield from _walk(inner, depth - 1)


def _contents(value: object) -> Iterator[object]:
    if isinstance(value, types.FunctionType):
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # It is empty.
                yield cell.cell_contents
        yield from value.__defaults__ or ()
    elif isinstance(value, functools.partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, types.MethodType | types.BuiltinMethodType):
        yield value.__self__
    elif type(value) in (list, tuple):
        yield from value  # type: ignore[misc]
    elif isinstance(value, dict):
        yield from dict.values(value)
