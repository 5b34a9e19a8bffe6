"""The kinds of benchmark. A kind is one package and one line in ``KINDS``.

Its module ``options`` has the dataclass ``Options``: the keys of a suite's entry, whose fields of
type Path must exist. The supervisor imports that, so it needs only the standard library. Its
module ``cases`` is a ``Kind``, and runs in the interpreter under test. Its module ``loading`` runs
the user's file.

A kind raises InputError for what the user wrote wrongly, and calls ``skip`` for what the machine
lacks.
"""

import importlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, cast, runtime_checkable

from benchgate.harness.workload import Count, Counter, Workload
from benchgate.records.case import Case

KINDS = {
    "function": "benchgate.kinds.function",
    "grouped": "benchgate.kinds.grouped",
    "compile_time": "benchgate.kinds.compile_time",
    "command": "benchgate.kinds.command",
    "fuser": "benchgate.kinds.fuser",
    "trace": "benchgate.kinds.trace",
}


class Kind(Protocol):
    def expand(self, options: Any, folder: Path) -> Iterable[Case]:
        """List an entry's cases; ``folder`` holds the suite."""

    def prepare(self, case: Case) -> Workload:
        """Set one case up to be timed, in its own process."""


@runtime_checkable
class Countable(Protocol):
    def count(self, case: Case, counter: Counter) -> Mapping[str, Count]:
        """Set one case up in its own process, and count each metric in ``case.counted``."""


@runtime_checkable
class Prebuilt(Protocol):
    def prebuild(self, cases: Sequence[Case]) -> None:
        """Do the work that the cases whose spec has ``prebuild`` share, and leave it in the cache.

        It runs once for each side, before anything is measured. A case that it cannot build must
        fail by itself, when it is prepared.
        """


def load_options(name: str) -> type:
    return cast(type, importlib.import_module(f"{KINDS[name]}.options").Options)


def load_kind(name: str) -> Kind:
    return cast(Kind, importlib.import_module(f"{KINDS[name]}.cases"))
