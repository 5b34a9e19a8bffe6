"""Check GPU timing on real hardware: the GPU tests, two pull requests, and Triton's timers.

Run it as ``make gpu-check``. It exits with 1 on a missed target and with 4 without a GPU.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from benchgate.errors import ExitCode
from benchgate.harness.timing.gpu.clock import GpuClock

Call = Callable[[], object]

ROOT = Path(__file__).resolve().parents[1]
TESTS_TIMEOUT = 200
PR_TIMEOUT = 100
REPEATS = 9
BLOCKS = 10
BLOCK_SECONDS = 5e-3
TOLERANCE = 0.03
SHORT_CALL = 50e-6

KERNELS = """
def work(x):
    for _ in range({launches}):
        x.sin_()
"""
BENCH = """
import torch
from benchgate import benchmark
from kernels import work

@benchmark(params={"n": [1024, 2**25], "device": ["cuda"]})
def launches(n, device):
    x = torch.randn(n, device=device)
    return lambda: work(x)
"""


def python(*arguments: str, cwd: Path, timeout: float) -> tuple[int | None, str]:
    """Give the exit code, None after a timeout, and the standard output."""
    paths = [ROOT / "src", *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    search_path = os.pathsep.join(str(Path(path).resolve()) for path in paths if path)
    try:
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=cwd,
            env={**os.environ, "PYTHONPATH": search_path},
            stdout=subprocess.PIPE,
            text=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        return None, f"no result after {timeout} s"
    return done.returncode, done.stdout


def check_tests() -> list[str]:
    arguments = ["-m", "pytest", "-q", "--confcutdir=tests/gpu", "tests/gpu"]
    code, output = python(*arguments, cwd=ROOT, timeout=TESTS_TIMEOUT)
    print(output)
    return [] if code == 0 else ["the GPU tests did not pass"]


def commit_benchmark(repository: Path) -> None:
    (repository / "bench.py").write_text(BENCH)
    (repository / "kernels.py").write_text(KERNELS.format(launches=10))
    git = ["git", "-c", "user.name=benchgate", "-c", "user.email=benchgate@example.invalid"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Base"]):
        subprocess.run([*git, *command], cwd=repository, check=True)


def check_pull_request(title: str, launches: int, verdicts: set[str], exit_code: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        repository = Path(folder)
        commit_benchmark(repository)
        (repository / "kernels.py").write_text(KERNELS.format(launches=launches))
        arguments = ["pr", "bench.py", "--base", "HEAD", "--store", ".benchgate/store", "--json"]
        code, output = python("-m", "benchgate", *arguments, cwd=repository, timeout=PR_TIMEOUT)
    if code not in (ExitCode.OK, ExitCode.GATE_FAILED) or not output:
        return [f"{title}: exit code {code}: {output}"]

    misses = [] if code == exit_code else [f"{title}: exit code {code}, not {exit_code}"]
    rows = json.loads(output)["comparisons"]
    for metric in ("time", "device_time"):
        compared = [row for row in rows if row["metric"] == metric]
        if len(compared) != 2:
            misses.append(f"{title}: {len(compared)} of 2 cases have {metric}")
        for row in compared:
            case = f"n={row['params']['n']}"
            ratio = f"{row['ratio']:.3f}" if row["ratio"] else "-"
            print(f"{title:16}{case:12}{metric:13}{ratio:7}{row['verdict']}")
            if row["verdict"] not in verdicts:
                misses.append(f"{title}: {metric} of {case} is {row['verdict']}")
    return misses


def operators() -> dict[str, Call]:
    def half(*shape: int) -> torch.Tensor:
        return torch.randn(shape, device="cuda", dtype=torch.float16)

    attention = torch.nn.functional.scaled_dot_product_attention
    return {
        "add 1K": partial(torch.add, half(2**10), half(2**10)),
        "add 1M": partial(torch.add, half(2**20), half(2**20)),
        "add 64M": partial(torch.add, half(2**26), half(2**26)),
        "softmax": partial(torch.softmax, half(256, 1024), -1),
        "matmul 512": partial(torch.mm, half(512, 512), half(512, 512)),
        "matmul 4096": partial(torch.mm, half(4096, 4096), half(4096, 4096)),
        "attention": partial(attention, *half(3, 8, 16, 2048, 64)),
    }


def our_round(call: Call, technique: str) -> float:
    clock = GpuClock(call)
    clock.use_technique(technique)
    loops = max(1, round(BLOCK_SECONDS / clock.wall(10).value))
    values = []
    for _ in range(BLOCKS):
        clock.wall(loops)
        values += [reading.value for reading in clock.device_time(loops)]
    return statistics.median(values)


def triton_round(call: Call, short: bool) -> float:
    from triton.testing import do_bench, do_bench_cudagraph

    timer = do_bench_cudagraph if short else do_bench
    return float(timer(call, return_mode="median")) / 1e3


def take_turns(*timers: Callable[[], float]) -> list[tuple[float, float, float]]:
    """Give each timer's median, spread and cost. Turns share out the drift of a warming card."""
    values: list[list[float]] = [[] for _ in timers]
    costs = [0.0 for _ in timers]
    for _ in range(REPEATS):
        for index, timer in enumerate(timers):
            began = time.perf_counter()
            values[index].append(timer())
            costs[index] += (time.perf_counter() - began) / REPEATS
    return [
        (statistics.median(series), statistics.stdev(series) / statistics.median(series), cost)
        for series, cost in zip(values, costs, strict=True)
    ]


def check_against_triton() -> list[str]:
    print(f"\n{'':41}{'median, µs':>20}{'':9}{'spread':>16}{'cost, ms':>16}")
    print(
        f"{'operator':13}{'technique':10}{'Triton timer':18}{'ours':>10}{'Triton':>10}{'error':>9}"
        + f"{'ours':>8}{'Triton':>8}" * 2
    )
    misses = []
    for name, call in operators().items():
        short = triton_round(call, short=False) < SHORT_CALL
        technique = GpuClock(call).choose_technique()
        (ours, our_spread, our_cost), (theirs, their_spread, their_cost) = take_turns(
            partial(our_round, call, technique), partial(triton_round, call, short)
        )
        error = ours / theirs - 1
        print(
            f"{name:13}{technique:10}{'do_bench_cudagraph' if short else 'do_bench':18}"
            f"{ours * 1e6:10.2f}{theirs * 1e6:10.2f}{error:+9.1%}"
            f"{our_spread:8.2%}{their_spread:8.2%}{our_cost * 1e3:8.0f}{their_cost * 1e3:8.0f}"
        )
        if abs(error) > TOLERANCE:
            misses.append(f"{name}: {error:+.1%} from Triton")
        if our_spread > their_spread:
            misses.append(f"{name}: spread {our_spread:.2%}, above Triton's {their_spread:.2%}")
    return misses


def main() -> int:
    if not torch.cuda.is_available():
        print(
            f"No GPU: torch {torch.__version__} sees no CUDA or ROCm device. Nothing was checked."
        )
        return ExitCode.INFRASTRUCTURE
    began = time.monotonic()
    # Triton comes last, so that this process holds nothing on the card while the others measure.
    misses = [
        *check_tests(),
        *check_pull_request("identical code", 10, {"unchanged", "inconclusive"}, ExitCode.OK),
        *check_pull_request("planted 10%", 11, {"regressed"}, ExitCode.GATE_FAILED),
        *check_against_triton(),
    ]
    elapsed = time.monotonic() - began
    print(f"\n{torch.cuda.get_device_name()}, torch {torch.__version__}, {elapsed:.0f} s")
    print("\n".join(f"MISSED {miss}" for miss in misses) or "Every target was met.")
    return ExitCode.GATE_FAILED if misses else ExitCode.OK


if __name__ == "__main__":
    sys.exit(main())
