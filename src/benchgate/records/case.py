"""A case: one benchmark at one point of its parameters."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

canonical_json = json.JSONEncoder(sort_keys=True).encode
"""Equates tuples with lists, and tells 1, 1.0 and True apart. Ids are made from it."""


@dataclass(frozen=True)
class Case:
    kind: str
    group: str
    """Tells apart benchmarks of one name; for a function, the stem of its file."""
    name: str
    params: dict[str, Any] = field(default_factory=dict)
    """JSON values only."""
    threads: int = 1
    requires: tuple[str, ...] = ()
    """Labels that the machine must have."""
    timeout: float | None = None
    """Seconds that one of the case's processes may run; None leaves it to the suite."""
    threshold: float | None = None
    source: str = ""
    """A digest of the benchmark's own code."""
    spec: dict[str, Any] = field(default_factory=dict)
    """What the kind needs to prepare the case. It may hold paths, so it is not stored."""
    id: str = ""
    """Derived from what is measured, so it is the same on every machine and in every checkout."""

    def __post_init__(self) -> None:
        if not self.id:
            identity = [self.kind, self.group, self.name, self.params, self.threads]
            digest = hashlib.sha256(canonical_json(identity).encode())
            object.__setattr__(self, "id", digest.hexdigest()[:16])

    @property
    def timed(self) -> bool:
        return bool(self.spec.get("timed", True))

    @property
    def counted(self) -> tuple[str, ...]:
        """The exact metrics to count."""
        return tuple(self.spec.get("counted", ()))

    @property
    def preload(self) -> tuple[str, ...]:
        """Torch's modules that the counting parent imports, as under callgrind that is slow."""
        return tuple(self.spec.get("preload", ()))

    @property
    def needs_gpu(self) -> bool:
        return not {"gpu", "cuda", "rocm"}.isdisjoint(self.requires)

    @property
    def label(self) -> str:
        """How reports name the case: ``softmax(n=128)``."""
        return self._call() if self.params else self.name

    @property
    def token(self) -> str:
        """What ``--token`` takes to run this case alone: ``ops::softmax(n=128)``."""
        token = f"{self.group}::{self._call()}"
        # What is printed must be what can be typed: a name may hold a newline or a control code.
        if token.isprintable():
            return token
        return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in token)

    def counting(self, metrics: Sequence[str]) -> "Case":
        """Give the same case, with these exact metrics to count."""
        if tuple(metrics) == self.counted:
            return self
        return replace(self, spec=self.spec | {"counted": list(metrics)})

    def lacks(self, labels: Sequence[str]) -> str | None:
        """Say why a machine with these labels must skip the case, if it must."""
        missing = sorted(set(self.requires) - set(labels))
        needs = " and ".join("a GPU" if label == "gpu" else label for label in missing)
        return f"needs {needs}; this machine has: {', '.join(labels)}" if missing else None

    def _call(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.params.items())
        return f"{self.name}({arguments})"
