"""Running a user's file of problems."""

import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from benchgate.harness.imports import run_file
from benchgate.kinds import aliases
from benchgate.kinds.command import rrperf


def load_suite(path: Path, build: str) -> ModuleType:
    _provide_rrperf([path.parent, path.parent / "rrperf", rrperf.package_beside(build)])
    return run_file(path)


def load_classes(path: Path) -> ModuleType:
    """Give an older checkout's version of a module that defines problems."""
    _provide_rrperf([path.parent, path.parent / "rrperf"])
    is_rrperfs = path.parts[-2:] == ("rrperf", "problems.py")
    return sys.modules[rrperf.PROBLEMS] if is_rrperfs else run_file(path)


def _provide_rrperf(near: Sequence[Path]) -> None:
    """Make ``rrperf`` a bare package, as its ``__init__`` imports scipy and pandas.

    It is the first of these folders that has the problems, or else the one on the path.
    """
    aliases.withdraw("rrperf")
    for folder in (*near, *(Path(entry, "rrperf") for entry in sys.path)):
        if folder.name == "rrperf" and (folder / "problems.py").is_file():
            aliases.provide_package("rrperf", folder)
            importlib.import_module(rrperf.PROBLEMS)
            return
