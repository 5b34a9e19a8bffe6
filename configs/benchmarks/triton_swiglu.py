"""silu(gate) * up in one Triton kernel."""

import torch
import triton
import triton.language as tl

_BLOCK = 2048


@triton.jit  # type: ignore[untyped-decorator]
def _kernel(gate, up, out, size, block: tl.constexpr):  # type: ignore[no-untyped-def]
    at = tl.program_id(0) * block + tl.arange(0, block)
    inside = at < size
    x = tl.load(gate + at, mask=inside).to(tl.float32)
    tl.store(out + at, x * tl.sigmoid(x) * tl.load(up + at, mask=inside), mask=inside)


def fused(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(gate)
    _kernel[(triton.cdiv(out.numel(), _BLOCK),)](gate, up, out, out.numel(), _BLOCK)
    return out
