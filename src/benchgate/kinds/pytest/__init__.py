"""``kind: pytest``: tests that use the fixture of pytest-benchmark or pytest-codspeed."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

from benchgate.plugins import Kind, RunFolder, check_threads
from benchgate.records.suite import BENCHMARK_FOLDER


@dataclass(frozen=True)
class Options:
    path: Path
    """A file or a folder, as pytest takes it."""
    args: tuple[str, ...] = ()
    threads: int = 1

    def __post_init__(self) -> None:
        check_threads(self.threads)


def is_report(path: Path) -> bool:
    """Return whether a file is pytest-benchmark's JSON, by keys that only that has."""
    with contextlib.suppress(OSError):
        if path.is_file():  # Not a pipe, which looking would use up.
            with path.open("rb") as file:
                return re.search(rb'"(machine_info|fullname)"\s*:', file.read(4096)) is not None
    return False


def _entry_path(file: Path) -> Path:
    """Return the file's folder of benchmarks if pytest would find it there, or else the file."""
    collected = file.name.startswith("test_") or file.stem.endswith("_test")
    named = (folder for folder in file.parents if BENCHMARK_FOLDER.fullmatch(folder.name))
    return next(named, file) if collected else file


KIND = Kind(
    Options,
    cases=f"{__name__}.cases",
    signature=r"\b(def (test|bench)\w*\([^)]*\b|mark\.)(codspeed_)?benchmark\b",
    entry_path=_entry_path,
    can_record=True,
    run_folder=RunFolder(f"{__name__}.reports:read_reports", (), is_report),
)
