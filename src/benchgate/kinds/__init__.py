"""The kinds of benchmark. A kind is one module and one line in ``KINDS``."""

import importlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol, cast

from benchgate.harness.workload import Workload
from benchgate.records.case import Case

KINDS = {"function": "benchgate.kinds.function"}


class Kind(Protocol):
    """What a kind's module offers. Importing it needs only the standard library."""

    Options: type
    """A dataclass: the keys of a suite's entry. Its fields of type Path must exist."""

    def expand(self, options: Any, folder: Path) -> Iterable[Case]:
        """List an entry's cases, in the interpreter under test; ``folder`` holds the suite."""

    def prepare(self, case: Case) -> Workload:
        """Set one case up, in its own process."""


def load_kind(name: str) -> Kind:
    return cast(Kind, importlib.import_module(KINDS[name]))
