"""Matrix multiplication, attention and convolution, sized for the device.

A multiply-add counts as two FLOPs; elementwise work is not counted.
"""

from collections.abc import Callable

import torch
from torch.nn import functional

from benchgate import benchmark

Call = Callable[[], torch.Tensor]

GRID = {"device": ["cpu", "cuda"], "mode": ["eager", "compiled"]}
DTYPE = {"cpu": torch.float32, "cuda": torch.float16}
MATMUL_SIZE = {"cpu": 512, "cuda": 4096}
ATTENTION_SHAPE = {"cpu": (1, 4, 256, 64), "cuda": (8, 16, 2048, 64)}  # batch, heads, tokens, width
IMAGE_SHAPE = {"cpu": (2, 64, 28, 28), "cuda": (64, 128, 56, 56)}  # batch, channels, height, width


def bind(function: Callable[..., torch.Tensor], mode: str, *inputs: torch.Tensor) -> Call:
    run = torch.compile(function, fullgraph=True) if mode == "compiled" else function
    return lambda: run(*inputs)


def randn(device: str, *shape: int) -> torch.Tensor:
    return torch.randn(shape, device=device, dtype=DTYPE[device])


@benchmark(params=GRID, flops=lambda device: 2 * MATMUL_SIZE[device] ** 3)
def matmul(device: str, mode: str) -> Call:
    n = MATMUL_SIZE[device]
    return bind(lambda a, b: a @ b, mode, randn(device, n, n), randn(device, n, n))


def attention_flops(device: str) -> int:
    batch, heads, tokens, width = ATTENTION_SHAPE[device]
    return 4 * batch * heads * tokens**2 * width


@benchmark(params=GRID, flops=attention_flops)
def attention(device: str, mode: str) -> Call:
    inputs = [randn(device, *ATTENTION_SHAPE[device]) for _ in range(3)]
    return bind(lambda q, k, v: functional.scaled_dot_product_attention(q, k, v), mode, *inputs)


def convolution_flops(device: str) -> int:
    batch, channels, height, width = IMAGE_SHAPE[device]
    return 2 * batch * height * width * channels**2 * 3 * 3


@benchmark(params=GRID, flops=convolution_flops)
def convolution(device: str, mode: str) -> Call:
    """A ResNet's 3×3 convolution, with its bias and activation."""
    channels = IMAGE_SHAPE[device][1]
    images = randn(device, *IMAGE_SHAPE[device]).to(memory_format=torch.channels_last)
    weight = randn(device, channels, channels, 3, 3).to(memory_format=torch.channels_last)
    bias = randn(device, channels)
    return bind(
        lambda x, w, b: functional.conv2d(x, w, b, padding=1).relu(), mode, images, weight, bias
    )
