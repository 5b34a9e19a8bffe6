"""Time to the verdict, beside `asv continuous`. Needs the `peers` extra."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from subject import CASES, operators
from targets import report

PLANTED = {"linear": 0.05, "softmax": 0.11, "convolution": 0.26, "training_step": 0.96}

_BENCHMARK = """
class {name}:
    def setup(self):
        self.call = planting.make("{name}")

    def time_it(self):
        self.call()
"""
# The cheapest install there is: asv's environment borrows our torch, and builds nothing.
_INSTALL = """
import pathlib, shutil, sys, sysconfig
site = pathlib.Path(sysconfig.get_path("purelib"))
shutil.copytree("src", site / "subject", dirs_exist_ok=True)
shutil.rmtree(site / "subject" / "__pycache__", ignore_errors=True)
(site / "subject.pth").write_text("subject\\n" + sys.argv[1])
"""


def add_asv_files(folder):
    classes = "\n".join(_BENCHMARK.format(name=name) for name in CASES)
    (folder / "asv_benchmarks").mkdir()
    (folder / "asv_benchmarks" / "__init__.py").touch()
    (folder / "asv_benchmarks" / "cases.py").write_text(
        f"import planting\nimport torch\n\ntorch.set_num_threads(1)\n{classes}"
    )
    (folder / "install.py").write_text(_INSTALL)
    (folder / ".gitignore").write_text("/env\n/results\n__pycache__\n")
    configuration = {
        "version": 1,
        "project": "subject",
        "repo": ".",
        "branches": ["main"],
        "environment_type": "virtualenv",
        "benchmark_dir": "asv_benchmarks",
        "build_command": [],
        "uninstall_command": [],
        "install_command": [
            f"in-dir={{build_dir}} python install.py {sysconfig.get_path('purelib')}"
        ],
    }
    (folder / "asv.conf.json").write_text(json.dumps(configuration))


def asv(folder, *arguments):
    """Give the cases that asv flags as changed, and its seconds."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    if arguments[0] != "setup":  # That runs pip; the others keep a machine file in the home folder.
        env["HOME"] = str(folder / "env")
    started = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-m", "asv", *arguments],
        cwd=folder,
        env=env,
        capture_output=True,
        text=True,
    )
    seconds = time.monotonic() - started
    if arguments[0] == "continuous" and ("failed" in done.stdout or "CHANGED" not in done.stdout):
        sys.exit(done.stdout + done.stderr)
    return set(re.findall(r"^\| *[+-] .*cases\.(\w+)\.time_it", done.stdout, re.MULTILINE)), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    seconds, flagged = defaultdict(list), defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        repository = operators(folder := Path(name))
        add_asv_files(folder)
        base = repository.commit({})
        head = repository.commit({case: (share, 1) for case, share in PLANTED.items()})
        asv(folder, "setup")
        asv(folder, "machine", "--yes")

        def ours():
            rows, took = repository.pr(base, head)
            return {
                n for n, row in rows.items() if row["verdict"] in ("regressed", "improved")
            }, took

        tools = {
            "benchgate": ours,
            "asv forkserver": lambda: asv(
                folder, "continuous", "--launch-method=forkserver", base, head
            ),
            "asv default": lambda: asv(folder, "continuous", base, head),
        }
        for _ in range(runs):
            for tool, compare in tools.items():
                cases, took = compare()
                seconds[tool].append(took)
                flagged[tool].append(cases)
                print(f"{tool}: {took:.1f} s, flagged {sorted(cases)}", flush=True)

    median = {tool: statistics.median(times) for tool, times in seconds.items()}
    rows = [
        (
            f"{tool}: seconds, found, false alarms",
            f"{median[tool]:.1f}, {sum(len(cases & PLANTED.keys()) for cases in found)} of "
            f"{runs * len(PLANTED)}, {sum(len(cases - PLANTED.keys()) for cases in found)}",
            "",
            True,
        )
        for tool, found in flagged.items()
    ]
    for tool, most in (("asv default", 0.1), ("asv forkserver", 1.5)):
        ratio = median["benchgate"] / median[tool]
        rows.append((f"our time over {tool}", f"{ratio:.2f}×", f"{most}×", ratio <= most))
    report(rows)


if __name__ == "__main__":
    main()
