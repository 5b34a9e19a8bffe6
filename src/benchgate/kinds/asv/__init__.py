"""``kind: asv``: a folder of airspeed velocity's benchmarks."""

import re
from dataclasses import dataclass
from pathlib import Path

from benchgate.errors import InputError
from benchgate.plugins import Kind, check_threads
from benchgate.records.suite import BENCHMARK_FOLDER

_SETTINGS = ("asv.conf.json", "asv.conf.jsonc")


@dataclass(frozen=True)
class Options:
    path: Path
    """The folder of benchmarks, ``asv.conf.json``, or the folder that holds that file."""
    threads: int = 1

    def __post_init__(self) -> None:
        check_threads(self.threads)


def _package(path: Path) -> Path:
    """Return the folder of benchmarks."""
    candidates = [path] if path.suffix.startswith(".json") else [path / name for name in _SETTINGS]
    if settings := next(filter(Path.is_file, candidates), None):
        # The file is JSON with comments, of which only this key matters.
        text = settings.read_text("utf-8-sig", "replace")
        named = re.search(r'(?m)^(?:(?!//).)*"benchmark_dir"\s*:\s*"([^"]*)"', text)
        path = settings.parent / (named[1] if named else "benchmarks")
    if not (path / "__init__.py").is_file():
        raise InputError(
            f"{path.name} is not a folder with an __init__.py; give asv's benchmark_dir, or its "
            "asv.conf.json"
        )
    return path


def _entry_path(file: Path) -> Path | None:
    """Return the folder of benchmarks that a file lies in, going by the nearest settings."""
    for folder in file.parents:
        if any((folder / name).is_file() for name in _SETTINGS):
            try:
                package = _package(folder)
            except InputError:
                return None
            return package if file.resolve().is_relative_to(package.resolve()) else None
    is_named = BENCHMARK_FOLDER.fullmatch(file.parent.name)
    return file.parent if is_named and file.with_name("__init__.py").is_file() else None


KIND = Kind(
    Options,
    cases=f"{__name__}.cases",
    metrics=lambda options: ("value",),
    signature=r"\bdef (time|timeraw|peakmem|mem|track)_\w+\(",
    entry_path=_entry_path,
    folder=_package,
    can_record=True,
)
