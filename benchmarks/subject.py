"""Git repositories to measure `benchgate pr` on: twelve small operators, and `transformers`."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

LIBRARY = Path(__file__).with_name("library")
MODELS = Path(__file__).with_name("models")
MODEL_CASES = re.findall(r'plant\(\s*"(\w+)"', (MODELS / "bench.py").read_text())
CASES = re.findall(r"^def (\w+)\(\)", (LIBRARY / "workloads.py").read_text(), re.MULTILINE)

_BENCHMARK = """
@benchmark
def {name}():
    return planting.make("{name}")
"""


_NOT_COPIED = shutil.ignore_patterns("__pycache__")


def operators(folder):
    shutil.copytree(LIBRARY, folder / "src", ignore=_NOT_COPIED)
    functions = "\n".join(_BENCHMARK.format(name=name) for name in CASES)
    header = "import planting\nfrom benchgate import benchmark\n\n"
    (folder / "bench.py").write_text(header + functions)
    return Repository(folder)


def models(folder, benchmarks="bench.py"):
    """Make the installed `transformers` the project under test. It is in the `peers` extra."""
    (installed,) = importlib.util.find_spec("transformers").submodule_search_locations
    shutil.copytree(installed, folder / "src" / "transformers", ignore=_NOT_COPIED)
    shutil.copy(MODELS / "planting.py", folder / "src")
    shutil.copy(MODELS / benchmarks, folder / "bench.py")
    return Repository(folder)


class Repository:
    def __init__(self, folder):
        self.folder, self.command = folder, [sys.executable, "-m", "benchgate"]
        self._git("init", "--initial-branch=main")
        self._commits = 0

    def commit(self, planted):
        """Plant ``{case: (share, how)}``. With nothing planted, only a comment changes."""
        self._commits += 1
        comment = "# " + "a comment " * self._commits
        (self.folder / "src" / "planted.py").write_text(f"{comment}\nPLANTED = {planted!r}\n")
        self._git("add", "--all")
        self._git("commit", "--message", f"commit {self._commits}")
        return self._git("rev-parse", "HEAD")

    def pr(self, base, head, source=None, options=()):
        """Give the comparisons by case, and the seconds until the verdict was printed.

        ``source`` is the `src` folder of another version of benchgate, to run in place of this one.
        """
        path = {"PYTHONPATH": str(source)} if source else {}
        command = [*self.command, "pr", "bench.py", "--json"]
        started = time.monotonic()
        with subprocess.Popen(
            [*command, "--base", base, "--head", head, *options],
            cwd=self.folder,
            env=os.environ | {"COLUMNS": "200"} | path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            printed, seconds = [], None
            for line in process.stderr:
                printed.append(line)
                if seconds is None and "95% interval" in line:
                    seconds = time.monotonic() - started
                if line.startswith("Logs:"):
                    self.seconds_after_verdict = time.monotonic() - started - (seconds or 0)
                    break
            output = process.stdout.read()
        if process.returncode not in (0, 1):
            sys.exit("".join(printed))
        self.latest = run = json.loads(output)
        if not source:
            self._print_remarks(run)
        return {row["name"]: row for row in run["comparisons"]}, seconds

    def _print_remarks(self, run):
        """Print the warnings, and the alarms on metrics that are not gated."""
        remarks = [*run["warnings"]]
        for row in run["comparisons"]:
            remarks += [f"{row['name']}: {warning}" for warning in row["warnings"]]
        for row in run["reported"]:
            if row["verdict"] in ("regressed", "improved"):
                remarks.append(f"{row['name']}: {row['metric']} {row['verdict']}")
        for remark in remarks:
            print(f"  ! {remark}", flush=True)

    def _git(self, *arguments):
        identity = ["-c", "user.name=benchgate", "-c", "user.email=benchgate@example.com"]
        return subprocess.run(
            ["git", *identity, *arguments],
            cwd=self.folder,
            check=True,
            capture_output=True,
            text=True,
        ).stdout.strip()
