"""Install what is committed into a fresh environment, and use it as a new user would.

The user is not root, cannot write to the environment, and works in a folder that has spaces in its
name and files named like the libraries that benchgate and Prefect import.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from targets import report

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from fixtures.fleet import Fleet, plant_namesakes  # noqa: E402
from fixtures.project import Project  # noqa: E402

AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
BENCHMARK = """
import torch
from benchgate import benchmark

@benchmark
def add():
    x = torch.ones(1000)
    return lambda: x + x
"""


def check(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode or "Traceback" in done.stderr:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def install(source, python, folder):
    """Give the environment's programs. One that ``folder`` has already gets only benchgate anew."""
    programs = folder / "their env" / "bin"
    again = ["--no-deps", "--force-reinstall"] if (programs / "benchgate").exists() else []
    if not again:
        check(python, "-m", "venv", programs.parent)
    with tempfile.TemporaryDirectory() as wheels:
        what = f"git+{ROOT.as_uri()}"
        if source == "wheel":
            check(programs / "pip", "wheel", "--no-deps", "--wheel-dir", wheels, what)
            (what,) = Path(wheels).iterdir()
        check(programs / "pip", "install", "--constraint", ROOT / "constraints.txt", *again, what)
    return programs


def use(programs, folder):
    """Yield each step once it has passed."""
    project = Project(folder / "their project")
    project.write("benchmarks/ops.py", BENCHMARK)
    project.write("benchmarks/suite.yaml", "benchmarks: [{path: ops.py}]\nrounds: 1\nbudget: 5")
    plant_namesakes(project)
    project.commit()
    project.commit("Nothing that runs")
    project.environ = {"HOME": str(folder), "PATH": os.defpath, "DO_NOT_TRACK": "1"}
    user = AS_NOBODY if os.getuid() == 0 else []
    if user:
        check("chown", "--recursive", "nobody:nogroup", folder)

    def run(*command):
        return check(*user, *command, cwd=project.folder, env=project.environ)

    for flags in ([], ["--prefect"]):
        assert "Results: /" in run(programs / "benchgate", "run", "benchmarks/suite.yaml", *flags)
        yield " ".join(["run", *flags])
    fleet = Fleet(project, [*user, programs / "benchgate"])
    try:
        said = fleet.up("--repository", ".", "--suite", "benchmarks/suite.yaml")
        assert fleet.api.get(f"http://127.0.0.1:{fleet.port}/").is_success
        yield "up"
        run("sh", "-c", next(line for line in said.splitlines() if "deployment run" in line))
        yield "the command that up prints"
        night = fleet.ended(fleet.submit("bench/nightly"))
        assert night["state_type"] == "COMPLETED", night["state"]["message"]
        yield "bench/nightly"
    finally:
        fleet.stop()
    assert len(list(project.folder.glob(".benchgate/store/results/*.parquet"))) == 4
    assert not (imported := list(project.folder.rglob("*.imported"))), imported


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", choices=["wheel", "git"], help="By default, both.")
    parser.add_argument("--python", default="/usr/bin/python3", help="One that any user can run.")
    parser.add_argument("--keep", type=Path, help="A folder for the environment and the project.")
    options = parser.parse_args()
    rows = []
    for source in [options.source] if options.source else ["wheel", "git"]:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch).chmod(0o755)
            folder = (options.keep or Path(scratch)).resolve()
            programs = install(source, options.python, folder)
            shutil.rmtree(folder / "home", ignore_errors=True)
            start = time.perf_counter()
            for step in use(programs, folder / "home"):
                rows.append((f"{source}: {step}", f"{time.perf_counter() - start:.0f} s", "", True))
                print(f"{source}: {step} works", flush=True)
                start = time.perf_counter()
    report(rows)


if __name__ == "__main__":
    main()
