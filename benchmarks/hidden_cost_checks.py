"""What the checks for hidden costs add to the time of a verdict.

They are all made before the first round. So two copies of benchgate, one of them without the
checks, run in turn up to there. Whole verdicts would differ more by their numbers of rounds.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from subject import models, operators
from targets import report

STOP = {
    "execution/trials/python_trial.py": "import os; PythonTrial.run_round = lambda *_: os._exit(77)"
}
NO_CHECKS = {
    "execution/trials/differences.py": "HeapCheck.count = lambda *_: None",
    "execution/trials/pilots.py": "Pilots._compare_pilots = Pilots._lines_run = lambda *_: None",
    "harness/timing/doubts.py": """
class FirstCall:
    inputs = output = None

    def __init__(self, call):
        call()

    def compare(self, *_):
        return (), Habits()
""",
}


def patched(folder, additions):
    """Copy benchgate's source to the folder, and add code to the end of some modules."""
    shutil.copytree(Path(__file__).parents[1] / "src", folder)
    for name, code in additions.items():
        with (folder / "benchgate" / name).open("a") as file:
            print(code, file=file)
    return folder


def seconds_to_first_round(repository, source):
    started = time.monotonic()
    done = subprocess.run(
        [*repository.command, "pr", "bench.py", "--base", "HEAD~1"],
        cwd=repository.folder,
        env=os.environ | {"PYTHONPATH": str(source)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 77, done.stderr
    return time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each copy, on each subject")
    runs, rows = parser.parse_args().runs, []
    with tempfile.TemporaryDirectory() as name:
        copies = patched(Path(name, "with"), STOP), patched(Path(name, "without"), STOP | NO_CHECKS)
        for subject in (operators, models):
            repository = subject(Path(name, subject.__name__))
            commits = repository.commit({}), repository.commit({})
            seconds_to_first_round(repository, copies[0])  # Fills the caches.
            pairs = [[seconds_to_first_round(repository, c) for c in copies] for _ in range(runs)]
            print(*(f"{ours:.1f} s against {bare:.1f} s" for ours, bare in pairs), sep="\n")
            added = statistics.median(ours - bare for ours, bare in pairs)
            rest = repository.pr(*commits)[1] - added
            figure = f"{added / rest:.1%} of {rest:.0f} s"
            rows.append((f"added on {subject.__name__}", figure, "10%", added / rest < 0.1))
    report(rows)


if __name__ == "__main__":
    main()
