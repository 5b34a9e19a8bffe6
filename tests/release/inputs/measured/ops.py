import library
import torch

from benchgate import benchmark, skip


@benchmark(params={"n": [64]})
def product(n):
    x = torch.eye(n)
    return lambda: [x @ x for _ in range(library.PRODUCTS)][-1]


@benchmark
def absent():
    skip("not on this machine")
