"""How often `benchgate pr` finds a slowdown of known size, and whether its interval covers it."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

from subject import CASES, operators
from targets import report

SMALL, LARGE, PERIODIC = (0.05, 1), (0.10, 1), (0.20, 50)
PERIODIC_RUNS = 3
FLOOR = 0.2
"""Spinning disturbs the call after it, by 1 to 2% of a quick one. To keep that out of the true
ratio, both sides of a steady slowdown spin after every call: base for this share, head for more."""


def above_floor(sizes):
    return {name: ((1 + FLOOR) * (1 + share) - 1, 1) for name, (share, _) in sizes.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15, help="each has four trials of each size")
    runs = parser.parse_args().runs
    trials, quick = defaultdict(list), set()
    with tempfile.TemporaryDirectory() as folder:
        repository = operators(Path(folder))

        def compare(planted, base, head):
            rows, took = repository.pr(repository.commit(base), repository.commit(head))
            for name, row in rows.items():
                trials[planted.get(name)].append(row)
            missed = [name for name in planted if rows[name]["verdict"] != "regressed"]
            ratios = " ".join(f"{rows[name]['ratio']:.3f}" for name in CASES)
            print(f"{took:.1f} s, ratios {ratios}, missed: {missed}", flush=True)
            return rows

        for run in range(runs):
            sizes = {name: (SMALL, LARGE, None)[(i + run) % 3] for i, name in enumerate(CASES)}
            sizes = {name: size for name, size in sizes.items() if size}
            rows = compare(sizes, dict.fromkeys(sizes, (FLOOR, 1)), above_floor(sizes))
            quick |= {name for name, row in rows.items() if row["base"] < 200e-6}
        for _ in range(PERIODIC_RUNS):
            compare(periodic := dict.fromkeys(quick, PERIODIC), {}, periodic)

    def found(size, least):
        hits, count = sum(row["verdict"] == "regressed" for row in trials[size]), len(trials[size])
        return f"{hits} of {count}", f"{least:.0%}", hits >= least * count

    def covered(size):
        hits = sum(row["low"] <= 1 + size[0] <= row["high"] for row in trials[size])
        return f"{hits} of {len(trials[size])}", "90%", hits >= 0.9 * len(trials[size])

    alarms = sum(row["verdict"] in ("regressed", "improved") for row in trials[None])
    report(
        [
            ("5% slowdowns found", *found(SMALL, 0.85)),
            ("10% slowdowns found", *found(LARGE, 0.95)),
            ("20% paid every 50th call, found", *found(PERIODIC, 1)),
            ("intervals that cover 1.05", *covered(SMALL)),
            ("intervals that cover 1.10", *covered(LARGE)),
            ("alarms on untouched cases", f"{alarms} of {len(trials[None])}", "", True),
        ]
    )


if __name__ == "__main__":
    main()
