"""Values for a graph's declared inputs, the same in every process and on every device."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from benchgate.errors import InputError

Alteration = Callable[[torch.Tensor], torch.Tensor]

_INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
_INEXACT = (
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.complex64, torch.complex128),
)
_SCALARS: dict[str, Callable[[random.Random], object]] = {
    "FloatType": lambda draw: draw.uniform(0.1, 100),
    "IntType": lambda draw: draw.randint(1, 100),
    "BoolType": lambda draw: draw.random() < 0.5,
}


@dataclass(frozen=True)
class TensorInput:
    sizes: list[int]
    strides: list[int]
    dtype: torch.dtype
    device: torch.device

    @property
    def span(self) -> int:
        """The number of storage elements that it needs. Strides may leave gaps, or overlap."""
        if 0 in self.sizes:
            return 0
        return 1 + sum((n - 1) * step for n, step in zip(self.sizes, self.strides, strict=True))

    @property
    def bytes(self) -> int:
        """Its size, counting repeated elements in full, as the tensors computed from it will."""
        return max(self.span, math.prod(self.sizes)) * self.dtype.itemsize

    def make(self, seed: int, indices: bool, alter: Alteration | None = None) -> torch.Tensor:
        """Fill a flat buffer and view it with these strides, as a zero stride cannot be filled.

        ``indices`` limits integers to 0 and 1, and ``alter`` changes floating-point values.
        """
        generator = torch.Generator().manual_seed(seed)
        storage = torch.empty(self.span, dtype=self.dtype)
        if self.dtype in _INEXACT:
            storage.normal_(generator=generator)
            storage = alter(storage) if alter else storage
        elif indices or self.dtype == torch.bool:
            storage.random_(0, 2, generator=generator)
        else:
            storage.random_(1, 101, generator=generator)  # Never zero: it may be a divisor.
        return storage.to(self.device).as_strided(self.sizes, self.strides)


def declare(value: Any, position: int, device: str) -> object:
    """Return a ``TensorInput`` for a graph's value, or else the scalar to pass for it."""
    declared = value.type()
    if scalar := _SCALARS.get(declared.kind()):
        return scalar(random.Random(position))
    what = f"input {position} (%{value.debugName()}) has the type {declared}"
    if declared.kind() != "TensorType":
        raise InputError(f"{what}; only tensors, float, int and bool can be made")
    sizes, dtype = declared.sizes(), declared.dtype()
    if sizes is None or dtype is None:
        raise InputError(f"{what}; a tensor needs a dtype and every size, as in Float(8, 64)")
    if dtype not in (*_INEXACT, *_INTEGERS, torch.bool):
        raise InputError(f"{what}; tensors of {dtype} cannot be made")
    strides = declared.strides() or torch.empty(sizes, device="meta").stride()
    return TensorInput(sizes, list(strides), dtype, declared.device() or torch.device(device))
