"""A case: one benchmark at one point of its parameters."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from benchgate.records.reasons import Reason

canonical_json = json.JSONEncoder(sort_keys=True).encode
"""The JSON that ids are made from. It equates tuples with lists, and tells 1 from 1.0 and True."""

_NOT_STORED = {"stored": False}


def digest(*parts: object) -> str:
    """Return a short hash of JSON values. Some cases' ids are such hashes, so never change it."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Case:
    kind: str
    group: str
    """Tells apart benchmarks of one name. It is usually the stem of their file."""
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
    id: str = ""
    """Derived from what is measured, so it is the same on every machine and in every checkout."""

    # The other fields say how to run the case. Some hold paths, so none of them is stored.
    path: str = field(default="", metadata=_NOT_STORED)
    """The file that defines the case, if a file's stem is its group."""
    header: tuple[str, ...] = field(default=(), metadata=_NOT_STORED)
    """What the cases of one side server share: a path, and the text for ``Cases.begin``."""
    timed: bool = field(default=True, metadata=_NOT_STORED)
    counted: tuple[str, ...] = field(default=(), metadata=_NOT_STORED)
    """The exact metrics to count."""
    preload: tuple[str, ...] = field(default=(), metadata=_NOT_STORED)
    """Modules to import once, before forking to count: under callgrind an import is slow."""
    prebuild: bool = field(default=False, metadata=_NOT_STORED)
    """Whether the kind's ``prebuild`` has work to do for it."""
    made_from: tuple[str, ...] = field(default=(), metadata=_NOT_STORED)
    """The values of ``--token`` that the kind built it from. The suite need not have it."""
    ranks: int = field(default=0, metadata=_NOT_STORED)
    """The processes of its ``torch.distributed`` group, if it has one. It is a parameter too."""
    warm_cache: bool = field(default=False, metadata=_NOT_STORED)
    """Whether its device time is taken with a warm L2 cache."""
    baseline: tuple[Any, ...] = field(default=(), metadata=_NOT_STORED)
    """A parameter, and its value in the case that this one is ranked against."""
    tolerances: dict[str, Any] | None = field(default=None, metadata=_NOT_STORED)
    """By dtype, or "" for any, how far its output may be from the baseline's. None is no check."""
    settings: dict[str, Any] = field(default_factory=dict, metadata=_NOT_STORED)
    """The entry's options that change how it is measured. Two entries that list it must agree."""
    spec: dict[str, Any] = field(default_factory=dict, metadata=_NOT_STORED)
    """Any other JSON values that the kind needs to run it. Only the kind reads them."""

    def __post_init__(self) -> None:
        if not self.id:
            identity = canonical_json([self.kind, self.group, self.name, self.params, self.threads])
            object.__setattr__(self, "id", hashlib.sha256(identity.encode()).hexdigest()[:16])

    @classmethod
    def from_json(cls, given: Mapping[str, Any]) -> "Case":
        """Rebuild a case that another process sent, whose tuples arrive as lists."""
        values: dict[str, Any] = {k: tuple(v) if type(v) is list else v for k, v in given.items()}
        return cls(**values)

    def stored_fields(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.metadata != _NOT_STORED}

    @property
    def needs_gpu(self) -> bool:
        return not {"gpu", "cuda", "rocm"}.isdisjoint(self.requires)

    @property
    def gpu_index(self) -> int:
        """Which of the visible GPUs its ``device`` parameter names."""
        index = str(self.params.get("device", "")).partition(":")[2]
        return int(index) if index.isdecimal() else 0

    @property
    def label(self) -> str:
        """How reports name the case: ``softmax(n=128)``."""
        return self._call() if self.params else self.name

    @property
    def token(self) -> str:
        """What ``--token`` takes to run this case alone: ``ops::softmax(n=128)``."""
        token = f"{self.group}::{self._call()}"
        if token.isprintable():
            return token
        # Escape a name's newlines and control codes, so that what is printed can be typed.
        return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in token)

    def lacks(self, labels: Sequence[str]) -> str | None:
        """Return why a machine with these labels must skip the case, or None if it can run it."""
        if not (missing := sorted(set(self.requires) - set(labels))):
            return None
        if "gpu" in missing:
            others = "".join(f" and {label}" for label in missing if label != "gpu")
            return Reason.NEEDS_GPU(others=others, labels=", ".join(labels))
        return Reason.NEEDS_LABELS(missing=" and ".join(missing), labels=", ".join(labels))

    def _call(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.params.items())
        return f"{self.name}({arguments})"
