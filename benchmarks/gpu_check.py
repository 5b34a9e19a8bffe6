"""Check GPU timing on real hardware. Run it as ``make gpu-check``.

Each check has its own process and time limit, and its output goes to the terminal and to a file as
it comes. It exits with 1 on a missed target, and with 4 without a GPU.
"""

import argparse
import contextlib
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch

from benchgate.errors import ExitCode
from benchgate.harness.timing.gpu.clock import GpuClock

Call = Callable[[], object]

ROOT = Path(__file__).resolve().parents[1]
REHEARSING = "simulated_gpu" in os.environ.get("PYTHONPATH", "")
LARGE = 2**16 if REHEARSING else 2**25
REPEATS = 9
BLOCKS = 10
BLOCK_SECONDS = 5e-3
TOLERANCE = 0.03
SPREAD_RATIO = 3
"""Of two equally noisy timers, one has three times the other's spread once in 350 tries."""

KERNELS = """
def work(x, planted):
    for _ in range(10 + planted * {more}):
        x.sin_()
"""
BENCH = f"""
import torch
from benchgate import benchmark
from kernels import work

def launches(n, planted):
    x = torch.randn(n, device="cuda")
    return lambda: work(x, planted)

@benchmark(params={{"n": [1024, {LARGE}]}}, requires="gpu")
def planted(n):
    return launches(n, True)

@benchmark(requires="gpu")
def untouched():
    return launches({LARGE}, False)
"""


def benchgate(*arguments: str, cwd: Path) -> dict:
    command = [
        sys.executable,
        "-m",
        "benchgate",
        *arguments,
        "--store",
        ".benchgate/store",
        "--json",
    ]
    return json.loads(subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE).stdout)


def run_tests(*files: str) -> Iterator[str]:
    paths = [f"tests/gpu/test_real_{name}.py" for name in files]
    options = ["-v", "--tb=short", "--confcutdir=tests/gpu", "-p", "no:cacheprovider"]
    if subprocess.run([sys.executable, "-m", "pytest", *options, *paths], cwd=ROOT).returncode:
        yield "some tests failed"


def check_pull_request() -> Iterator[str]:
    """Compare eleven kernels with ten, short and long, beside a case that is the same on both."""
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).joinpath("bench.py").write_text(BENCH)
        (folder / "kernels.py").write_text(KERNELS.format(more=0))
        git = ["git", "-c", "user.name=benchgate", "-c", "user.email=benchgate@example.invalid"]
        for words in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "A"]):
            subprocess.run([*git, *words], cwd=folder, check=True)
        (folder / "kernels.py").write_text(KERNELS.format(more=1))
        rows = benchgate("pr", "bench.py", "--base", "HEAD", "--budget", "30", cwd=folder)
    if len(rows := rows["comparisons"]) != 6:
        yield f"there are {len(rows)} verdicts, not two for each of three cases"
    for row in rows:
        allowed = ["regressed"] if row["name"] == "planted" else ["unchanged", "inconclusive"]
        if row["verdict"] not in allowed:
            yield f"{row['metric']} of {row['token']} is {row['verdict']}: {row['reason']}"


def check_ranking() -> Iterator[str]:
    """Rank the shipped Triton kernel, which moves three fifths of the bytes that torch does."""
    token = f"kernels::swiglu(impl='triton', n={min(LARGE, 2**24)}, device='cuda')"
    with tempfile.TemporaryDirectory() as name:
        run = benchgate("run", "kernels", "--rounds", "2", "--token", token, cwd=Path(name))
    (case,) = run["cases"]
    print(json.dumps(case["details"]))
    if case.get("speedup", {}).get("value", 0) <= 1:
        yield f"the kernel is {case['status']}, and no quicker than torch: {case['reason']}"
    if not 0.2 < case["details"].get("share_of_peak_bandwidth", 0) < 1:
        yield "its share of the peak bandwidth is not between 20% and 100%"


def operators() -> Iterator[tuple[str, bool, Call]]:
    """Yield each one's name, whether it is timed with a cold cache, and its call."""

    def half(*shape: int) -> torch.Tensor:
        return torch.randn(shape, device="cuda", dtype=torch.float16)

    side = 64 if REHEARSING else 4096
    yield "add 1K", False, partial(torch.add, half(2**10), half(2**10))
    yield "softmax", False, partial(torch.softmax, half(256, 1024), -1)
    yield "add 1M", True, partial(torch.add, half(2**20), half(2**20))
    yield "add 32M", True, partial(torch.add, half(LARGE), half(LARGE))
    yield "matmul", True, partial(torch.mm, half(side, side), half(side, side))
    attention = torch.nn.functional.scaled_dot_product_attention
    yield "attention", True, partial(attention, *half(3, 8, 16, side // 2, 64))


def our_round(call: Call, technique: str, cold: bool) -> float:
    clock = GpuClock(call, cold=cold)
    clock.use_technique(technique)
    loops = max(1, round(BLOCK_SECONDS / clock.wall(10).value))
    values = []
    for _ in range(BLOCKS):
        clock.wall(loops)
        values.append(clock.device_time(loops)[0].value)
    return statistics.median(values)


def triton_round(call: Call, cold: bool) -> float:
    from triton.testing import do_bench, do_bench_cudagraph

    return float((do_bench if cold else do_bench_cudagraph)(call, return_mode="median")) / 1e3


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


def check_against_triton() -> Iterator[str]:
    for name, cold, call in operators():
        call()
        technique = GpuClock(call, cold=cold).choose_technique()
        (ours, our_spread, our_cost), (theirs, their_spread, their_cost) = take_turns(
            partial(our_round, call, technique, cold), partial(triton_round, call, cold)
        )
        error = ours / theirs - 1
        print(
            f"{name:11}{technique:8}{ours * 1e6:.2f} µs ±{our_spread:.2%} in {our_cost:.2f} s; "
            f"Triton {theirs * 1e6:.2f} µs ±{their_spread:.2%} in {their_cost:.2f} s; {error:+.1%}"
        )
        # Three standard errors of the difference between two medians.
        if (
            abs(error)
            > TOLERANCE + 3 * 1.25 * (our_spread**2 + their_spread**2) ** 0.5 / REPEATS**0.5
        ):
            yield f"{name} is {error:+.1%} from Triton"
        if our_spread > max(0.01, SPREAD_RATIO * their_spread):
            yield f"{name} has a spread of {our_spread:.2%}, and under Triton {their_spread:.2%}"


CHECKS = {
    "clock": (40, partial(run_tests, "clock")),
    "triton": (50, check_against_triton),
    "pr": (160, check_pull_request),
    "ranking": (70, check_ranking),
    "run": (95, partial(run_tests, "run")),
    "fusers": (60, partial(run_tests, "fusers")),
}
"""The most important first, each with its seconds. Together they have under eight minutes."""


def run_check(name: str, log: Path) -> str:
    """Run a check in a process of its own, and return how it went."""
    paths = [ROOT / "src", *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    search_path = os.pathsep.join(str(Path(path).resolve()) for path in paths)
    process = subprocess.Popen(
        [sys.executable, __file__, "--inside", name],
        env=os.environ | {"PYTHONPATH": search_path, "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )

    def end() -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    (timer := threading.Timer(CHECKS[name][0], end)).start()
    try:
        with log.open("w", buffering=1) as file:
            for line in process.stdout:
                print(line, end="", flush=True)
                file.write(line)
        outcomes = {0: "passed", 3: "MISSED A TARGET", -signal.SIGKILL: "RAN OUT OF TIME"}
        return outcomes.get(process.wait(), "CRASHED")
    finally:
        timer.cancel()
        end()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"among {', '.join(CHECKS)}")
    parser.add_argument("--out", type=Path, default=os.environ.get("OUT") or ".benchgate/gpu-check")
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return 3 if [print("MISSED:", miss) for miss in CHECKS[options.inside][1]()] else 0
    if unknown := {*options.checks} - CHECKS.keys():
        parser.error(f"there is no check {min(unknown)}")
    if not torch.cuda.is_available():
        print(f"No GPU: torch {torch.__version__} sees none. Nothing was checked.")
        return ExitCode.INFRASTRUCTURE
    options.out.mkdir(parents=True, exist_ok=True)
    summary = []
    for name in options.checks or CHECKS:
        print(f"\n== {name}", flush=True)
        began, outcome = time.monotonic(), run_check(name, options.out / f"{name}.txt")
        summary.append(f"{name:9}{time.monotonic() - began:4.0f} s  {outcome}")
        (options.out / "summary.txt").write_text("\n".join(summary) + "\n")
    print("", f"{torch.cuda.get_device_name()}, torch {torch.__version__}", *summary, sep="\n")
    return ExitCode.OK if all("passed" in line for line in summary) else ExitCode.GATE_FAILED


if __name__ == "__main__":
    sys.exit(main())
