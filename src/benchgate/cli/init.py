"""``benchgate init``: a suite for a project's benchmarks."""

import contextlib
import json
import os
import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from benchgate.errors import InfrastructureError, InputError

_SUITE = """\
# Paths under "benchmarks" are relative to this file.
benchmarks:
ENTRIES

require_compared: true          # fail a change that removes or skips a case

# threshold: 2%                 # the smallest change that counts
# gated_metrics: [time, device_time, peak_memory]
# rounds: 5                     # processes for each case in `benchgate run`
# timeout: 300                  # seconds for one of a case's processes
# budget: 120                   # seconds for undecided cases in `pr`; by default, often less
# preload: [transformers]       # installed libraries that are slow to import
# env: {MY_FLAG: 1}             # variables to set
# pass_env: [DATA, MY_LIB_*]    # variables to inherit
# import_paths: [python]        # from the repository's root; by default, the root and src
# data: [data]                  # ignored files to link into the checkouts of `benchgate pr`
# build: python setup.py build_ext --inplace
# targets:                      # machines for a deployed run
#   h100: {labels: [cuda, h100], shards: 2}
"""

_BENCHMARKS = '''\
"""Starter benchmarks. Import your own package here and time that."""

import torch

from benchgate import benchmark


@benchmark(params={"n": [128, 1024]})
def softmax(n):
    x = torch.randn(64, n)  # set-up, not timed
    return lambda: x.softmax(-1)  # timed


@benchmark(params={"device": ["cpu", "cuda"]})
def matmul(device):
    x = torch.randn(128, 128, device=device)
    return lambda: x @ x
'''


def init(
    folder: Annotated[Path, typer.Argument(help="The project's root.")] = Path(),
) -> None:
    """Write a suite into FOLDER/benchmarks, of the benchmarks that it has, or else of a starter."""
    from benchgate.suite.discovery import find_entries

    suite = folder / "benchmarks" / "suite.yaml"
    found = find_entries(folder)
    entries = [
        f"  - {{kind: {kind}, path: {_quoted(os.path.relpath(path, suite.parent))}}}"
        for kind, path in found or [("function", suite.with_name("ops.py"))]
    ]
    name = json.dumps(folder.resolve().name.strip() or suite.stem, ensure_ascii=False)
    files = {suite: f"name: {name}\n\n" + _SUITE.replace("ENTRIES", "\n".join(entries))}
    if not found:
        files[suite.with_name("ops.py")] = _BENCHMARKS
    for kind, path in found:
        typer.echo(f"Found {kind}:{path}")
    try:
        suite.parent.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            typer.echo(_write_new(path, content))
    except OSError as error:
        raise InputError(
            f"cannot write {error.filename or suite}: {error.strerror}; choose another folder"
        ) from None
    argument = shlex.quote(str(suite))
    typer.echo(
        "\nNext:\n"
        f"  benchgate list {argument}\n"
        f"  benchgate run {argument}\n"
        f"  benchgate pr {argument} --base {shlex.quote(_main_branch(folder))}"
    )


def _quoted(path: str) -> str:
    return path if re.fullmatch(r"[\w./-]+\.py", path) else json.dumps(path, ensure_ascii=False)


def _main_branch(folder: Path) -> str:
    from benchgate.environment.git import Git

    with contextlib.suppress(InfrastructureError):  # It may not be a repository yet.
        branches = Git(folder)("branch", "--format=%(refname:short)").splitlines()
        return next((name for name in ("main", "master") if name in branches), "HEAD")
    return "main"


def _write_new(path: Path, content: str) -> str:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(content)
    except FileExistsError:
        return f"Kept {path}, which already exists"
    return f"Wrote {path}"
