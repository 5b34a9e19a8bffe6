"""A small summary of what a case returned, to tell whether two sides compute the same thing."""

import hashlib
import itertools
import math
from collections.abc import Iterator, Mapping
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any

import torch

from benchgate.errors import InputError

_LAZY = (GeneratorType, CoroutineType, AsyncGeneratorType, map, filter, zip, enumerate)
_LEAVES = 32
_ELEMENTS = 4096
_DEPTH = 6


def refuse_lazy(returned: object) -> None:
    """Raise if a call only made something that would do the work when consumed."""
    if isinstance(returned, _LAZY) or type(returned).__module__ == "itertools":
        raise InputError(
            f"the callable returned a {type(returned).__name__} object, whose work never ran; "
            "consume it, with list(...) or asyncio.run(...)"
        )


def summarize(value: object) -> list[Any] | None:
    """Return ``[description, tolerance, numbers]`` for each leaf, or None if there is none."""
    try:
        return list(itertools.islice(_leaves(value, _DEPTH), _LEAVES)) or None
    except Exception:  # An unusual tensor or array has no summary, but can still be timed.
        return None


def _leaves(value: object, depth: int) -> Iterator[list[Any]]:
    if type(value).__module__ == "numpy" and value.dtype.kind in "biufc":  # type: ignore[attr-defined]
        value = torch.as_tensor(value.copy())  # type: ignore[attr-defined]
    if isinstance(value, torch.Tensor):
        yield _tensor(value)
    elif isinstance(value, float) and math.isfinite(value):
        yield ["float", 1e-4, [abs(value), value]]
    elif isinstance(value, int | float | str | bytes):
        text = hex(value) if isinstance(value, int) else repr(value)
        yield [hashlib.sha256(text.encode()).hexdigest()[:16], 0, []]
    elif isinstance(value, Mapping | list | tuple) and depth:
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item, depth - 1)


def _tensor(tensor: torch.Tensor) -> list[Any]:
    """Summarize a tensor by evenly spaced elements: their norm, and a sum that shows order."""
    flat = tensor.detach().reshape(-1)
    picked = flat[:: flat.numel() // _ELEMENTS | 1].cpu()
    values = (picked.abs() if picked.is_complex() else picked).double()
    finite = values.nan_to_num(0, 0, 0)
    weights = torch.arange(1, len(finite) + 1, dtype=torch.float64, device="cpu").square().sin()
    inexact = tensor.is_floating_point() or tensor.is_complex()
    tolerance = max(1e-4, 8 * torch.finfo(tensor.dtype).eps) if inexact else 1e-12
    description = f"{tensor.dtype} {list(tensor.shape)} {int((~values.isfinite()).sum())}"
    return [description, tolerance, [float(finite.norm()), float(finite @ weights)]]
