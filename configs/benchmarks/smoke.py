"""Small operators that take from microseconds to a millisecond."""

from collections.abc import Callable

import torch

from benchgate import benchmark


@benchmark(params={"n": [1024, 262144]}, bytes=lambda n: 3 * 4 * n)
def add(n: int) -> Callable[[], torch.Tensor]:
    a, b, out = torch.randn(n), torch.randn(n), torch.empty(n)
    return lambda: torch.add(a, b, out=out)


@benchmark(params={"n": [64, 256]}, flops=lambda n: 2 * n**3)
def matmul(n: int) -> Callable[[], torch.Tensor]:
    a, b = torch.randn(n, n), torch.randn(n, n)
    return lambda: a @ b


@benchmark(params={"device": ["cpu", "cuda"]}, items=64)
def softmax(device: str) -> Callable[[], torch.Tensor]:
    x = torch.randn(64, 1024, device=device)
    return lambda: x.softmax(-1)
