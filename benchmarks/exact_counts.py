"""Whether the exact counts repeat from run to run, and what share of a verdict's time they take."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from subject import models, operators
from targets import report

from benchgate.records.metric import CALL_COUNTS

# The command, with a stopwatch around its counting.
TIMED = """
import atexit, pathlib, time
from benchgate.cli import main
from benchgate.execution.trials.call_counts import CallCounts

take, spent = CallCounts.take, []

def timed(*arguments):
    started = time.monotonic()
    take(*arguments)
    spent.append(time.monotonic() - started)

CallCounts.take = timed
atexit.register(lambda: pathlib.Path("..", "spent").write_text(str(sum(spent))))
main()
"""


def counts_of_a_run(folder):
    command = [sys.executable, "-m", "benchgate", "run", "bench.py", "--rounds", "1", "--json"]
    run = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)
    return tuple(case["metrics"][name]["value"] for case in run["cases"] for name in CALL_COUNTS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs, rows = parser.parse_args().runs, []
    with tempfile.TemporaryDirectory() as name:
        for subject in (operators, models):
            repository = subject(Path(name, subject.__name__))
            repository.command = [sys.executable, "-c", TIMED]
            verdicts, seconds = repository.pr(repository.commit({}), repository.commit({}))
            print({case: row["verdict"] for case, row in verdicts.items()})
            spent = float(Path(name, "spent").read_text())
            added = spent / (seconds - spent)
            figure = f"{added:.1%} of {seconds - spent:.0f} s"
            rows.append(
                (f"added to the verdict on {subject.__name__}", figure, "15%", added < 0.15)
            )
        distinct = len({counts_of_a_run(Path(name, "operators")) for _ in range(runs)})
    report([*rows, (f"different sets of counts in {runs} runs", str(distinct), "1", distinct == 1)])


if __name__ == "__main__":
    main()
