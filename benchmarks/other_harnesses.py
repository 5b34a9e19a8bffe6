"""Whether another harness's benchmarks give the same cases and times here as under their own tool.

Run it in a clone of the project, with a suite such as ``pytest:benchmarks/common``. Both tools get
one thread, unless a timer asks for more. Their tool runs before and after benchgate, so that a
drift in the machine's speed cancels out.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

_SCRIPT = """
import json, runpy, sys
from torch.utils.benchmark import Timer
script, output, taken = *sys.argv[1:], []
def noting(method):
    return lambda *args, **kwargs: taken.append(method(*args, **kwargs)) or taken[-1]
for name in ("timeit", "blocked_autorange", "adaptive_autorange"):
    setattr(Timer, name, noting(getattr(Timer, name)))
runpy.run_path(script, run_name="__main__")
merged = type(taken[0]).merge(taken)
json.dump([[each.task_spec.label, each.median] for each in merged], open(output, "w"))
"""

_ASV = """
import itertools, json, os, signal, statistics, sys, tempfile
from asv_runner._aux import update_sys_path
from asv_runner.discovery import disc_benchmarks
folder, output = os.path.abspath(sys.argv[1]), open(sys.argv[2], "w")
update_sys_path(folder)
rows = []
for each in disc_benchmarks(folder):
    for index, _ in enumerate(itertools.product(*each.params)):
        result = os.path.join(tempfile.mkdtemp(), "result")
        if not (pid := os.fork()):
            try:
                os.setpgid(0, 0)
                os.chdir(os.path.dirname(result))
                signal.alarm(10)
                each.set_param_idx(index)
                each.set_cache(each.do_setup_cache())
                if not each.do_setup():
                    value = each.do_run()
                    each.do_teardown()
                    timed = isinstance(value, dict) and statistics.median(value["samples"])
                    open(result, "w").write(json.dumps(timed or 0))
            finally:
                os._exit(0)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        os.killpg(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        rows.append([each.name, json.load(open(result)) if os.path.exists(result) else None])
json.dump(rows, output)
output.close()
"""

_QUICKLY = ("--benchmark-max-time=0.1", "--benchmark-warmup=on", "-p", "no:cacheprovider")
"""Without warm-up, pytest-benchmark times only the five calls that follow a compile."""

Rows = list[tuple[str, float | None]]
"""Each case's name and seconds, in order: 0 if it is no time, and None if it did not run."""


def run(*command: object) -> str:
    variables = os.environ | {"OMP_NUM_THREADS": "1"}
    words = [sys.executable, *map(str, command)]
    return subprocess.run(words, env=variables, capture_output=True, text=True, check=False).stdout


def theirs(kind: str, path: str, args: list[str], output: Path) -> Rows:
    if kind != "pytest":
        run("-c", {"script": _SCRIPT, "asv": _ASV}[kind], path, output)
        return [(name, seconds) for name, seconds in json.loads(output.read_text())]
    run("-m", "pytest", path, *args, f"--benchmark-json={output}", *_QUICKLY)
    return [
        (
            each["fullname"].partition("::")[2].partition("[")[0].replace("::", "."),
            each["stats"]["median"],
        )
        for each in json.loads(output.read_text())["benchmarks"]
    ]


def ours(kind: str, path: str, args: list[str], rounds: int, store: Path) -> Rows:
    entry = {"kind": kind, "path": path} | ({"args": args} if args else {})
    with tempfile.NamedTemporaryFile("w", suffix=".yaml", dir=".") as suite:
        print(json.dumps({"rounds": rounds, "benchmarks": [entry]}), file=suite, flush=True)
        printed = run("-m", "benchgate", "run", suite.name, "--store", store, "--json")
    rows: Rows = []
    for case in json.loads(printed)["cases"]:
        if case["status"] != "ok":
            print(case["status"], case["token"], case["reason"][:100])
        seconds = case["metrics"].get("time", {"value": 0})["value"]
        rows.append((case["name"], seconds if case["status"] == "ok" else None))
    return rows


def those_that_ran(rows: Rows) -> dict[tuple[str, int], float]:
    """Key each case by its name and its place among those of that name."""
    by_name = defaultdict(list)
    for name, seconds in rows:
        by_name[name] += [] if seconds is None else [seconds]
    return {(name, at): s for name, times in by_name.items() for at, s in enumerate(times)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite")
    parser.add_argument("--rounds", type=int, default=3)
    given, args = parser.parse_known_args()  # The rest are pytest's.
    entry = *given.suite.split(":", 1), args
    with tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        own = theirs(*entry, Path(folder, "theirs.json"))
        halfway = time.monotonic()
        here = ours(*entry, given.rounds, Path(folder, "store"))
        ended = time.monotonic()
        again = those_that_ran(theirs(*entry, Path(folder, "again.json")))
    print(f"Its own tool: {halfway - started:.0f} s. Here: {ended - halfway:.0f} s.")
    before = {key: math.sqrt(s * again.get(key, s)) for key, s in those_that_ran(own).items()}
    after = those_that_ran(here)
    print(f"It reports {len(own)} cases and ran {len(before)}. Here: {len(here)} and {len(after)}.")
    print("Ran only there:", sorted(before.keys() - after.keys()))
    print("Ran only here:", sorted(after.keys() - before.keys()))
    timed = [key for key, seconds in before.items() if seconds and after.get(key)]
    ratios = [after[key] / before[key] for key in timed]
    for ratio, key in sorted(zip(ratios, timed, strict=True)):
        print(f"  {ratio:5.2f}× of {before[key]:.2e} s  {key[0]} {key[1]}")
    low, median, high = statistics.quantiles(ratios)
    print(f"Our time over theirs: median {median:.2f}, quartiles {low:.2f} and {high:.2f}")


if __name__ == "__main__":
    main()
