"""When two tensors count as the same answer."""

import torch

_TOLERANCES = {
    torch.float8_e5m2: 0.25,
    torch.float8_e5m2fnuz: 0.25,
    torch.float8_e4m3fn: 0.125,
    torch.float8_e4m3fnuz: 0.125,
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


def tolerance(dtype: torch.dtype) -> float:
    return _TOLERANCES.get(dtype, 0.0)


def close(
    actual: torch.Tensor, expected: torch.Tensor, relative: float, absolute: float | None = None
) -> torch.Tensor:
    """Return a mask of the elements that agree. Integers, NaN and infinities must be equal."""
    if not tolerance(expected.dtype):
        return actual == expected
    # A value near zero is often the difference of larger ones, and inherits their error. Their
    # size is taken as the median: a few huge values would raise a mean until anything passed.
    sizes = finite_sample(expected).abs()
    typical = float(sizes[sizes > 0].median().nan_to_num(0))
    absolute = relative * typical if absolute is None else absolute
    return torch.isclose(widen(actual), widen(expected), relative, absolute, True)


def widen(values: torch.Tensor) -> torch.Tensor:
    return values.to(_WIDER.get(values.dtype, values.dtype))


def finite_sample(values: torch.Tensor) -> torch.Tensor:
    flat = values.reshape(-1)
    picked = flat[:: len(flat) // _SAMPLE | 1]
    return picked[picked.isfinite()]
