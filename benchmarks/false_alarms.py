"""How often `benchgate pr` raises an alarm on a commit that changes only a comment."""

import argparse
import contextlib
import multiprocessing
import random
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from subject import operators
from targets import report


def burst(seed):
    """Copy memory for 20 to 500 ms, rest as long, and so on, on whichever core is given."""
    draw, data = random.Random(seed), bytearray(16 << 20)
    while True:
        end = time.monotonic() + draw.uniform(0.02, 0.5)
        while time.monotonic() < end:
            bytes(data)
        time.sleep(draw.uniform(0.02, 0.5))


@contextlib.contextmanager
def neighbour(seed):
    process = multiprocessing.Process(target=burst, args=(seed,), daemon=True)
    process.start()
    try:
        yield
    finally:
        process.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    verdicts, seconds = {False: Counter(), True: Counter()}, {False: [], True: []}
    alarmed = covered = 0
    with tempfile.TemporaryDirectory() as folder:
        repository = operators(Path(folder))
        base = repository.commit({})
        for run in range(runs):
            noisy = run % 5 == 4
            with neighbour(run) if noisy else contextlib.nullcontext():
                rows, took = repository.pr(base, repository.commit({}))
            counts = Counter(row["verdict"] for row in rows.values())
            verdicts[noisy] += counts
            seconds[noisy].append(took)
            alarmed += bool(counts["regressed"] or counts["improved"])
            covered += sum(row["low"] <= 1 <= row["high"] for row in rows.values())
            print(f"{run + 1}: {took:.1f} s, {dict(counts)}{' (neighbour)' * noisy}", flush=True)
    both = verdicts[False] + verdicts[True]
    unchanged, coverage = both["unchanged"] / both.total(), covered / both.total()
    report(
        [
            ("runs with any alarm", f"{alarmed} of {runs}", "at most 1%", alarmed <= 0.01 * runs),
            ("verdicts that are unchanged", f"{unchanged:.1%}", "95%", unchanged >= 0.95),
            ("intervals that cover 1", f"{coverage:.1%}", "90%", coverage >= 0.9),
        ]
        + [
            (
                f"{len(seconds[noisy])} runs {title}: unchanged, median time",
                f"{verdicts[noisy]['unchanged'] / verdicts[noisy].total():.1%}, "
                f"{statistics.median(seconds[noisy]):.1f} s",
                "",
                True,
            )
            for noisy, title in ((False, "alone"), (True, "with a neighbour"))
            if seconds[noisy]
        ]
    )


if __name__ == "__main__":
    main()
