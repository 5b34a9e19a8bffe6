"""One training step of a transformer block: forward, backward and AdamW."""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional

from benchgate import benchmark

SHAPE = {"cpu": (2, 64, 128), "cuda": (8, 1024, 1024)}  # batch, tokens, width
HEAD_WIDTH = 64


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width, bias=False))
        self.projection = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(x).unflatten(-1, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(q, k, v)
        x = x + self.projection(attended.transpose(1, 2).flatten(2))
        output: torch.Tensor = x + self.mlp(x)
        return output


def step_flops(device: str) -> int:
    """Count matrix products, with the backward pass as twice the forward and no recomputation."""
    batch, tokens, width = SHAPE[device]
    return 3 * batch * tokens * (24 * width**2 + 4 * tokens * width)


@benchmark(
    params={"device": ["cpu", "cuda"], "mode": ["eager", "compiled"]},
    flops=step_flops,
    items=lambda device: SHAPE[device][0] * SHAPE[device][1],
)
def training_step(device: str, mode: str) -> Callable[[], torch.Tensor]:
    block = Block(SHAPE[device][-1]).to(device)
    x, target = torch.randn(2, *SHAPE[device], device=device)
    # A rate of zero does all the arithmetic and leaves the weights alone. A block that learned
    # its one batch would drift towards denormal gradients, and time would depend on the step.
    optimizer = torch.optim.AdamW(block.parameters(), lr=0.0, fused=True)

    def forward() -> torch.Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            return functional.mse_loss(block(x), target)

    compute_loss = torch.compile(forward, fullgraph=True) if mode == "compiled" else forward

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        loss = compute_loss()
        torch.autograd.backward(loss)
        optimizer.step()
        return loss.detach()

    return step
