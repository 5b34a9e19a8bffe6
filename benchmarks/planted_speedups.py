"""How close ranked speed-ups come to the truth, and how often their intervals cover it.

Each implementation repeats one operator, so its speed-up is the ratio of two counts.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from targets import report

BASELINE = 20
BENCHMARKS = f"""
import torch
from benchgate import benchmark

WORK = {{"matmul": (96, lambda x: x @ x), "softmax": (128, lambda x: x.softmax(-1)),
        "sort": (64, lambda x: x.sort().values)}}

@benchmark(params={{"work": list(WORK), "repeats": [{BASELINE}, 25, 16, 10, 5]}},
           baseline={{"repeats": {BASELINE}}})
def repeated(work, repeats):
    side, operator = WORK[work]
    x = torch.randn(side, side)

    def call():
        for _ in range(repeats):
            y = operator(x)
        return y

    return call
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    errors, covered = [], 0
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bench.py").write_text(BENCHMARKS)
        for _ in range(parser.parse_args().runs):
            command = [sys.executable, "-m", "benchgate", "run", "bench.py", "--json"]
            printed = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
            for case in json.loads(printed)["cases"]:
                found, truth = case["speedup"], BASELINE / case["params"]["repeats"]
                if truth != 1:
                    errors.append(abs(found["value"] / truth - 1))
                    covered += found["low"] <= truth <= found["high"]
                    print(case["token"], "{value:.3f} ({low:.3f} to {high:.3f})".format(**found))
    close, total = sum(error <= 0.03 for error in errors), len(errors)
    report(
        [
            ("within 3%", f"{close} of {total}", "all", close == total),
            ("largest error", f"{max(errors):.1%}", "", True),
            ("intervals that cover", f"{covered} of {total}", "90%", covered >= 0.9 * total),
        ]
    )


if __name__ == "__main__":
    main()
