"""`benchgate pr` on a DDP training step of two ranks on gloo: false alarms, and one slow rank."""

import argparse
import statistics
import tempfile
from pathlib import Path

from subject import Repository
from targets import report

SLOWDOWN = 0.2
BENCHMARK = """
import time

import torch
from benchgate import benchmark
from planted import PLANTED

@benchmark(ranks=2)
def ddp_step():
    layers = [layer for _ in range(4) for layer in (torch.nn.Linear(256, 256), torch.nn.GELU())]
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
    optimizer, x = torch.optim.SGD(model.parameters(), 1e-3), torch.randn(64, 256)
    share = PLANTED.get(torch.distributed.get_rank(), 0)

    def step():
        started = time.perf_counter()
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()
        end = started + (1 + share) * (time.perf_counter() - started)
        while time.perf_counter() < end:
            pass

    return step
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--identical", type=int, default=20)
    parser.add_argument("--planted", type=int, default=10)
    options, rows, seconds = parser.parse_args(), [], []
    with tempfile.TemporaryDirectory() as name:
        Path(name, "src").mkdir()
        Path(name, "bench.py").write_text(BENCHMARK)
        repository = Repository(Path(name))
        base = repository.commit({})
        for planted in [{}] * options.identical + [{1: SLOWDOWN}] * options.planted:
            found, took = repository.pr(base, repository.commit(planted))
            rows.append(found["ddp_step"])
            seconds.append(took)
            print(
                planted,
                "{ratio:.3f} ({low:.3f} to {high:.3f}) {verdict}".format(**rows[-1]),
                flush=True,
            )
    same, slower = rows[: options.identical], rows[options.identical :]
    alarms = sum(row["verdict"] in ("regressed", "improved") for row in same)
    covered = sum(row["low"] <= 1 <= row["high"] for row in same)
    decided = sum(row["verdict"] == "unchanged" for row in same)
    hits = sum(row["verdict"] == "regressed" for row in slower)
    report(
        [
            ("alarms", f"{alarms} of {len(same)}", "1 in 20", 20 * alarms <= len(same)),
            (
                "intervals that cover 1",
                f"{covered} of {len(same)}",
                "90%",
                covered >= 0.9 * len(same),
            ),
            ("unchanged", f"{decided} of {len(same)}", "", True),
            (
                "one rank 20% slower: found",
                f"{hits} of {len(slower)}",
                "90%",
                hits >= 0.9 * len(slower),
            ),
            ("median time", f"{statistics.median(seconds):.0f} s", "", True),
        ]
    )


if __name__ == "__main__":
    main()
