"""The values that a callable holds: its inputs, and the state that its calls change."""

import collections
import contextlib
import functools
import io
import itertools
import types
from collections.abc import Callable, Iterator, Sized
from typing import Any

import torch

from benchgate.authoring import Timed
from benchgate.harness.timing.outputs import summarize

_MOST = 64
_DEPTH = 5
_SEQUENCES = (list, tuple, str, bytes, range, collections.deque)


def held_values(call: Callable[[], object]) -> list[object]:
    """Return the tensors, arrays, models, integers, sequences and iterators that a call holds."""
    with contextlib.suppress(Exception):  # A user's container may raise when it is read.
        return list(itertools.islice(_walk(call, _DEPTH), _MOST))
    return []


def summarize_inputs(values: list[object]) -> list[Any] | None:
    return summarize([len(value) if isinstance(value, _SEQUENCES) else value for value in values])


def filled(values: list[object]) -> list[object]:
    """Return the sequences that have items."""
    return [value for value in values if isinstance(value, _SEQUENCES) and value]


def unsorted(values: list[object]) -> list[object]:
    """Return the long lists and one-dimensional arrays whose items are out of order."""
    found = []
    for value in values:
        if type(value) is list or (_is_array(value) and value.ndim == 1):  # type: ignore[attr-defined]
            with contextlib.suppress(Exception):  # Its items may have no order.
                picked = [*value[:: len(value) // _MOST]]  # type: ignore[index, arg-type]
                if picked not in (sorted(picked), sorted(picked, reverse=True)):
                    found.append(value)
    return found


def endless_iterator(values: list[object]) -> object | None:
    """Return an iterator that gives no sign of an end, such as a cycle over a dataset."""
    ending = (io.IOBase, Sized)
    iterators = (v for v in values if isinstance(v, Iterator) and not isinstance(v, ending))
    theirs = (each for each in iterators if getattr(each, "__name__", "") != "benchgate_frame")
    return next((each for each in theirs if not hasattr(each, "__length_hint__")), None)


def held_tensors(values: list[object]) -> list[object]:
    """Return the values, with a model's last few parameters in its place."""
    found: list[object] = []
    for value in (value for value in values if not isinstance(value, _SEQUENCES)):
        is_model = isinstance(value, torch.nn.Module)
        found += [*torch.nn.Module.parameters(value)][-4:] if is_model else [value]  # type: ignore[arg-type]
    return found


def _is_array(value: object) -> bool:
    return type(value).__name__ == "ndarray"


def _walk(value: object, depth: int) -> Iterator[object]:
    kinds = (torch.Tensor, torch.nn.Module, int, Iterator, *_SEQUENCES)
    if _is_array(value) or isinstance(value, kinds):
        yield value
    for inner in itertools.islice(_contents(value), 8) if depth else ():
        yield from _walk(inner, depth - 1)


def _contents(value: object) -> Iterator[object]:
    if isinstance(value, types.FunctionType):
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # It is empty.
                yield cell.cell_contents
        yield from value.__defaults__ or ()
    elif isinstance(value, Timed):
        yield from _contents(value.prepare)
    elif isinstance(value, functools.partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, types.MethodType | types.BuiltinMethodType):
        yield value.__self__
    elif type(value) in (list, tuple):
        yield from value  # type: ignore[misc]
    elif isinstance(value, dict):
        yield from dict.values(value)
