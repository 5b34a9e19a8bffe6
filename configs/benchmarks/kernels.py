"""A gated activation, silu(gate) * up: two of torch's kernels, against one in Triton."""

from collections.abc import Callable

import torch

from benchgate import benchmark


@benchmark(
    params={"impl": ["torch", "triton"], "n": [2**16, 2**20, 2**24], "device": ["cuda"]},
    baseline={"impl": "torch"},
    bytes=lambda n: 3 * 2 * n,
)
def swiglu(impl: str, n: int, device: str) -> Callable[[], torch.Tensor]:
    gate, up = torch.randn(2, n, device=device, dtype=torch.float16)
    if impl == "torch":
        return lambda: torch.nn.functional.silu(gate) * up
    from benchgate.configs.benchmarks.triton_swiglu import fused  # Only a GPU's torch has Triton.

    return lambda: fused(gate, up)
