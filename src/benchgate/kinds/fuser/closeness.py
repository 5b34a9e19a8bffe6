"""Tests that accept a fuser's output when it differs only by rounding or by its random draws."""

import torch

from benchgate.harness.closeness import close, finite_sample, tolerance, widen

_SENSITIVITY = 4
"""A fuser's error may be this many times the difference between two right answers."""
_DEVIATIONS = 10
"""The standard deviations by which a moment may be off.

By Student's t with 15 degrees of freedom, chance exceeds that about once in ten million.
"""


def identical(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    return (first == second) | (first.isnan() & second.isnan())


def explained(
    actual: torch.Tensor, expected: torch.Tensor, other: torch.Tensor, relative: float
) -> torch.Tensor:
    """Return a mask of the elements whose error ``other``, another right answer, accounts for."""
    other = other.to(expected.dtype)
    if not tolerance(expected.dtype):
        return actual == other
    error, allowed = (widen(actual) - expected).abs(), (widen(other) - expected).abs()
    return close(actual, other, relative) | (allowed.isfinite() & (error <= _SENSITIVITY * allowed))


def moments(values: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """Return the mean, mean size and mean square, in units of ``like``, and the finite share.

    Values are clamped to the bulk of ``like``, so that a heavy tail cannot decide.
    """
    bulk = _real(finite_sample(like))
    limit = float(bulk.abs().quantile(0.99)) if len(bulk) else 0.0
    values = _real(values)
    clamped = (values.nan_to_num(0, 0, 0) / (limit or 1)).clamp(-2, 2)
    parts = (clamped, clamped.abs(), clamped.square(), values.isfinite().double())
    return torch.stack([part.mean() for part in parts]).nan_to_num(0).cpu()


def is_typical(actual: torch.Tensor, draws: torch.Tensor, relative: float) -> bool:
    allowed = _DEVIATIONS * draws.std(0) + max(relative, 1e-3)
    return bool(((actual - draws.mean(0)).abs() <= allowed).all())


def nudge(values: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    """Move each value by a few units in its last place."""
    reach = (2 if values.dtype.itemsize == 2 else 8) * torch.finfo(values.dtype).eps
    steps = torch.empty(values.shape, dtype=values.real.dtype)
    return values + values * steps.uniform_(-reach, reach, generator=generator)


def _real(values: torch.Tensor) -> torch.Tensor:
    return (values.abs() if values.is_complex() else values).double()
