"""One small block through each stage of the compiler. It also runs by itself:

python compilation.py results.csv
"""

import sys

import torch
from torch._inductor.utils import fresh_inductor_cache

from benchgate import BenchmarkBase


def gated_block(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    gate, value = (x @ weight).chunk(2, dim=-1)
    return x + torch.sigmoid(gate) * value


class GatedBlock(BenchmarkBase):
    def __init__(self, backend: str, device: str = "cpu", dynamic: bool = False) -> None:
        super().__init__("gated_block", device, backend, "inference", dynamic)

    def name(self) -> str:
        parts = [self.category(), self.backend(), self.device()]
        return "_".join([*parts, "dynamic"] if self.is_dynamic() else parts)

    def description(self) -> str:
        return "a projection, a gate and a residual sum"

    def _prepare_once(self) -> None:
        self.x = torch.randn(8, 32, device=self.device())
        self.weight = torch.randn(32, 64, device=self.device())

    def _prepare(self) -> None:
        torch._dynamo.reset()

    def _work(self) -> None:
        # Or every iteration after the first would count only a hit in Inductor's cache.
        with fresh_inductor_cache():
            block = torch.compile(
                gated_block, backend=self.backend(), dynamic=self.is_dynamic(), fullgraph=True
            )
            block(self.x, self.weight)


def main() -> None:
    for benchmark in (
        GatedBlock("eager"),
        GatedBlock("eager", dynamic=True),
        GatedBlock("aot_eager"),
        GatedBlock("inductor"),
        GatedBlock("inductor", "cuda"),
    ):
        benchmark.with_iterations(3).enable_compile_time_instruction_count()
        benchmark.collect_all().append_results(sys.argv[1])


if __name__ == "__main__":
    main()
