"""Our instruction counts beside Timer.collect_callgrind: agreement, speed and repeatability.

The peer takes about 90 s a case, so it is sampled. Our time is that of the whole command, with its
start-up and its two processes a case.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from targets import report
from torch.utils.benchmark import Timer

CALLS = 100
SUITE = """
import torch
import torch.nn.functional as F
from benchgate import benchmark

OPERATORS = {
    "add": lambda x: x + x,
    "layer_norm": lambda x: F.layer_norm(x, (16,)),
    "cat": lambda x: torch.cat([x, x]),
    "mul": lambda x: x * 2,
    "sum": lambda x: x.sum(),
    "mean": lambda x: x.mean(0),
    "relu": lambda x: x.relu(),
    "gelu": lambda x: F.gelu(x),
    "softmax": lambda x: x.softmax(-1),
    "matmul": lambda x: x @ x,
    "linear": lambda x: F.linear(x, x),
    "view": lambda x: x.view(-1),
    "transpose": lambda x: x.t().contiguous(),
    "slice": lambda x: x[1:5, 2],
    "clone": lambda x: x.clone(),
    "zeros": lambda x: torch.zeros_like(x),
    "where": lambda x: torch.where(x > 0, x, 0.0),
    "argmax": lambda x: x.argmax(1),
    "cumsum": lambda x: x.cumsum(1),
    "to": lambda x: x.to(torch.float64),
}

@benchmark(params={"name": list(OPERATORS)[:%d]}, metrics="instructions")
def operator(name):
    function, x = OPERATORS[name], torch.randn(16, 16)
    return lambda: function(x)
"""


def with_benchgate(suite):
    """Give each case's gated and allocator counts, and the seconds for a case."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "benchgate", "run", suite.name, "--json"]
    done = subprocess.run(command, cwd=suite.parent, check=True, stdout=subprocess.PIPE)
    seconds = time.perf_counter() - started
    counts = {
        case["params"]["name"]: [
            case["metrics"][metric]["value"]
            for metric in ("instructions", "allocator_instructions")
        ]
        for case in json.loads(done.stdout)["cases"]
    }
    return counts, seconds / len(counts)


def with_timer(suite, name):
    """Give the least count of a call, and the seconds taken."""
    setup = f"import runpy; torch.manual_seed(0); operator = runpy.run_path({str(suite)!r})"
    timer = Timer("call()", setup=f"{setup}['operator']; call = operator({name!r})")
    started = time.perf_counter()
    repeats = timer.collect_callgrind(CALLS, repeats=3, collect_baseline=False)
    return min(stats.counts() for stats in repeats) / CALLS, time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=20)
    parser.add_argument("--sampled", type=int, default=3, help="cases that the peer counts")
    options = parser.parse_args()
    # The peer runs whichever `python` is on the path.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ.update(PATH=path, PYTHONHASHSEED="0", BENCHGATE_COUNTER="callgrind")
    os.environ.pop("BENCHGATE_STORE", None)
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "ops.py")
        suite.write_text(SUITE % options.cases)
        first, first_seconds = with_benchgate(suite)
        peer = {name: with_timer(suite, name) for name in list(first)[: options.sampled]}
        second, second_seconds = with_benchgate(suite)

    rows = []
    for name, (theirs, _) in peer.items():
        ratio = sum(first[name]) / theirs
        title = f"{name}: gated plus allocator, over the peer's"
        rows.append((title, f"{ratio:.4f}× of {theirs:,.0f}", "within 2%", abs(ratio - 1) < 0.02))
    ours = statistics.mean([first_seconds, second_seconds])
    theirs = statistics.mean(seconds for _, seconds in peer.values())
    figure = f"{theirs / ours:.1f}× ({ours:.1f} s, {theirs:.0f} s)"
    rows.append(("less time a case, with start-up", figure, "10×", theirs / ours >= 10))
    drift = max(abs(second[name][0] / first[name][0] - 1) for name in first)
    rows.append(("largest difference between two runs", f"{drift:.4%}", "0.1%", drift < 0.001))
    report(rows)


if __name__ == "__main__":
    main()
