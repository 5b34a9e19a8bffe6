"""When two tensors count as the same answer."""

import torch

_TOLERANCES = {
    torch.bfloat16: 3e-2,
    torch.float16: 4e-3,
    torch.float32: 1e-4,
    torch.complex64: 1e-4,
    torch.float64: 1e-9,
    torch.complex128: 1e-9,
}
_WIDER = {
    torch.bfloat16: torch.float32,
    torch.float16: torch.float32,
    torch.float32: torch.float64,
    torch.complex64: torch.complex128,
}
_SAMPLE = 65_536
_SENSITIVITY = 4
"""A fuser's error may be this many times the difference between two right answers."""
_DEVIATIONS = 10
"""The standard deviations by which a moment may be off.

By Student's t with 15 degrees of freedom, chance exceeds that about once in ten million.
"""


def tolerance(dtype: torch.dtype) -> float:
    return _TOLERANCES.get(dtype, 0.0)


def identical(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    return (first == second) | (first.isnan() & second.isnan())


def close(actual: torch.Tensor, expected: torch.Tensor, relative: float) -> torch.Tensor:
    """Return a mask of the elements that agree. Integers, NaN and infinities must be equal."""
    if not tolerance(expected.dtype):
        return actual == expected
    # A value near zero is often the difference of larger ones, and inherits their error. Their
    # size is taken as the median: a few huge values would raise a mean until anything passed.
    sizes = _finite_sample(expected).abs()
    typical = float(sizes[sizes > 0].median().nan_to_num(0))
    return torch.isclose(widen(actual), widen(expected), relative, relative * typical, True)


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
    bulk = _real(_finite_sample(like))
    limit = float(bulk.abs().quantile(0.99)) if len(bulk) else 0.0
    values = _real(values)
    clamped = (values.nan_to_num(0, 0, 0) / (limit or 1)).clamp(-2, 2)
    parts = (clamped, clamped.abs(), clamped.square(), values.isfinite().double())
    return torch.stack([part.mean() for part in parts]).nan_to_num(0).cpu()


def is_typical(actual: torch.Tensor, draws: torch.Tensor, relative: float) -> bool:
    allowed = _DEVIATIONS * draws.std(0) + max(relative, 1e-3)
    return bool(((actual - draws.mean(0)).abs() <= allowed).all())


def widen(values: torch.Tensor) -> torch.Tensor:
    return values.to(_WIDER.get(values.dtype, values.dtype))


def nudge(values: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    """Move each value by a few units in its last place."""
    reach = (2 if values.dtype.itemsize == 2 else 8) * torch.finfo(values.dtype).eps
    steps = torch.empty(values.shape, dtype=values.real.dtype)
    return values + values * steps.uniform_(-reach, reach, generator=generator)


def _finite_sample(values: torch.Tensor) -> torch.Tensor:
    flat = values.reshape(-1)
    picked = flat[:: len(flat) // _SAMPLE | 1]
    return picked[picked.isfinite()]


def _real(values: torch.Tensor) -> torch.Tensor:
    return (values.abs() if values.is_complex() else values).double()
