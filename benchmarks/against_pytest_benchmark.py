"""`benchgate pr` on 51 of kornia's own benchmarks, with one operator 10% slower.

Its time is set against pytest-benchmark's, at that tool's defaults, on both sides.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from targets import report

PATH, ARGUMENTS = "benchmarks/augmentation", ["--optimizer=", "-k", "1-3-128-128"]
SLOWED, PLANTED_IN = "test_aug_2d_box_blur", "kornia/augmentation/_2d/intensity/box_blur.py"
PLANT = """

import time


def _slower(self, *args, **kwargs):
    start = time.perf_counter()
    answer = super(RandomBoxBlur, self).__call__(*args, **kwargs)
    end = start + 1.1 * (time.perf_counter() - start)
    while time.perf_counter() < end:
        pass
    return answer


RandomBoxBlur.__call__ = _slower
"""


def timed(folder, *arguments):
    """Run a module on one thread, and return its output and seconds."""
    started = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-m", *arguments],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode not in (0, 1):
        sys.exit(done.stdout + done.stderr)
    return done.stdout, time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="a clone of kornia, which is left as it is")
    clone = parser.parse_args().clone
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "kornia")
        subprocess.run(["git", "clone", "--quiet", clone, folder], check=True)
        entry = {"kind": "pytest", "path": PATH, "args": ARGUMENTS}
        (folder / "suite.yaml").write_text(json.dumps({"benchmarks": [entry]}))
        theirs = timed(folder, "pytest", PATH, *ARGUMENTS)[1]
        with (folder / PLANTED_IN).open("a") as source:
            source.write(PLANT)
        theirs += timed(folder, "pytest", PATH, *ARGUMENTS)[1]
        figures = [
            *compare(folder, theirs, "defaults", []),
            *compare(folder, theirs, "--budget 0", ["--budget", "0"]),
        ]
    report(figures)


def compare(folder, theirs, title, flags):
    """Run `pr`, and yield its figures. ``theirs`` is pytest-benchmark's seconds."""
    command = ["benchgate", "pr", "suite.yaml", "--base", "HEAD", "--json", *flags]
    printed, ours = timed(folder, *command)
    rows = json.loads(printed)["comparisons"]
    alarms = [row["name"] for row in rows if row["verdict"] in ("regressed", "improved")]
    print(title, dict(Counter(row["verdict"] for row in rows)), flush=True)
    yield f"{title}: cases flagged", ", ".join(alarms), SLOWED, alarms == [SLOWED]
    times = f"{ours:.0f} s against {theirs:.0f} s"
    yield f"{title}: time, and pytest-benchmark's", times, "no more", ours <= theirs


if __name__ == "__main__":
    main()
