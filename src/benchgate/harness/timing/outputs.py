"""Looking at a case's values: whether two sides have the same, and whether they are sound."""

import contextlib
import dataclasses
import hashlib
import io
import itertools
import math
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any

import torch

from benchgate.authoring import Timed
from benchgate.errors import InputError

_LAZY = (GeneratorType, CoroutineType, AsyncGeneratorType, map, filter, zip, enumerate)
_COLLECTIVE: Any = getattr(torch.distributed, "Work", ())
_SUMMARIZED = (torch.Tensor, int, float, str, bytes)
_LEAVES = 32
_ELEMENTS = 4096
_DEPTH = 6
_DENORMAL_SHARE = 0.1


def refuse_lazy(returned: object) -> None:
    """Raise if a call only made something that would do the work when consumed."""
    if isinstance(returned, Timed):
        raise InputError("the callable returned timed(...); return that from the benchmark itself")
    if isinstance(returned, _LAZY) or type(returned).__module__ == "itertools":
        raise InputError(
            f"the callable returned a {type(returned).__name__} object, whose work never ran; "
            "consume it, with list(...) or asyncio.run(...)"
        )


def find_unfinished(returned: object) -> str | None:
    """Return the type of an iterator, pending future or collective anywhere in a value."""
    with contextlib.suppress(Exception):
        for leaf in itertools.islice(flatten(returned), _ELEMENTS):
            lazy = isinstance(leaf, (Iterator, *_LAZY)) and not isinstance(leaf, io.IOBase)
            pending = isinstance(leaf, Future | torch.Future) and not leaf.done()
            if lazy or pending or (isinstance(leaf, _COLLECTIVE) and not leaf.is_completed()):
                return type(leaf).__name__
    return None


def summarize(value: object) -> list[Any] | None:
    """Return ``[description, tolerance, numbers]`` for each leaf, or None if there is none."""
    try:
        known = (leaf for leaf in flatten(value) if isinstance(leaf, _SUMMARIZED))
        return [*map(_summary, itertools.islice(known, _LEAVES))] or None
    except Exception:  # An unusual tensor or array has no summary, but can still be timed.
        return None


def strides(value: object) -> list[list[int]]:
    """Return each tensor's strides, without those of dimensions that have one element."""
    with contextlib.suppress(Exception):  # A sparse or nested tensor has none.
        tensors = (leaf for leaf in flatten(value) if isinstance(leaf, torch.Tensor))
        return [
            [stride for stride, size in zip(each.stride(), each.shape, strict=True) if size > 1]
            for each in itertools.islice(tensors, _LEAVES)
        ]
    return []


def decay(value: object) -> set[str]:
    """Return what is amiss with the floats in a value: "NaN or infinite", "denormal" or "zero"."""
    found = set()
    with contextlib.suppress(Exception):
        for tensor in itertools.islice(_floats(value), _LEAVES):
            sizes = _picked(tensor).abs().double()
            tiny = (sizes > 0) & (sizes < torch.finfo(tensor.dtype).tiny)
            if not sizes.isfinite().all():
                found.add("NaN or infinite")
            # Half precision is computed in single, where its denormals are ordinary numbers.
            elif tensor.dtype != torch.float16 and tiny.double().mean() > _DENORMAL_SHARE:
                found.add("denormal")
            elif len(sizes) > 1 and not sizes.any():
                found.add("zero")
    return found


def _floats(value: object) -> Iterator[torch.Tensor]:
    for leaf in flatten(value):
        if isinstance(leaf, float):
            yield torch.tensor(leaf, dtype=torch.float64, device="cpu")
        elif isinstance(leaf, torch.Tensor) and leaf.is_floating_point():
            yield leaf


def flatten(value: object, depth: int = _DEPTH) -> Iterator[object]:
    if type(value).__module__ == "numpy" and value.dtype.kind in "biufc":  # type: ignore[attr-defined]
        yield torch.as_tensor(sys.modules["numpy"].require(value, requirements="CW"))
    elif isinstance(value, Mapping | list | tuple):
        items = value.values() if isinstance(value, Mapping) else value
        for item in itertools.islice(items, _ELEMENTS) if depth else ():
            yield from flatten(item, depth - 1)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
        yield from flatten(fields, depth)
    else:
        yield value


def _summary(leaf: object) -> list[Any]:
    if isinstance(leaf, torch.Tensor):
        return _tensor(leaf)
    if isinstance(leaf, float) and math.isfinite(leaf):
        return ["float", 1e-4, [abs(leaf), leaf]]
    text = hex(leaf) if isinstance(leaf, int) else repr(leaf)
    return [hashlib.sha256(text.encode()).hexdigest()[:16], 0, []]


def _picked(tensor: torch.Tensor) -> torch.Tensor:
    step = tensor.numel() // _ELEMENTS | 1
    if tensor.is_contiguous() or step == 1:
        return tensor.detach().reshape(-1)[::step].cpu()
    # Flattening would copy it, and an expanded tensor may be far larger than memory.
    places = torch.arange(0, tensor.numel(), step, device=tensor.device)
    return tensor.detach()[torch.unravel_index(places, tensor.shape)].cpu()


def _tensor(tensor: torch.Tensor) -> list[Any]:
    """Summarize a tensor by evenly spaced elements: their norm, and a sum that shows order."""
    picked = _picked(tensor)
    values = (picked.abs() if picked.is_complex() else picked).double()
    finite = values.nan_to_num(0, 0, 0)
    weights = torch.arange(1, len(finite) + 1, dtype=torch.float64, device="cpu").square().sin()
    inexact = tensor.is_floating_point() or tensor.is_complex()
    tolerance = max(1e-4, 8 * torch.finfo(tensor.dtype).eps) if inexact else 1e-12
    description = (
        f"{tensor.dtype} {list(tensor.shape)}, not finite: {int((~values.isfinite()).sum())}"
    )
    return [description, tolerance, [float(finite.norm()), float(finite @ weights)]]
