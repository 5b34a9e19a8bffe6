"""The keys of a ``command`` entry."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from benchgate.errors import InputError
from benchgate.kinds.command.mapping import Mapped
from benchgate.records.limits import MAX_TIMEOUT
from benchgate.records.result import Side

_PLACEHOLDER = re.compile(r"\{(\{[^\W\d][\w-]*\})\}|\{([^\W\d][\w-]*)\}")
"""``{name}`` in ``argv``. Any other brace is text, as in a script for ``sh -c``."""


@dataclass(frozen=True)
class Profiler:
    argv: list[str]
    """The arguments that go before the command; ``{output}`` is the file that it writes."""
    metrics: dict[str, Mapped]

    def __post_init__(self) -> None:
        if placeholders(self.argv) != {"output"}:
            raise InputError("a profiler's argv needs {output}, and takes no other placeholder")
        for name, mapped in self.metrics.items():
            if mapped.metric(name).unit == "s":
                raise InputError(f"a profiler distorts times, so it cannot give {name}; remove it")


@dataclass(frozen=True)
class Site:
    """What listing an entry needs to know about the run: its sides and its folders."""

    side: Side
    """The side whose suite this is."""
    roots: dict[Side, str]
    """The checkout of each side that needs commands."""
    folders: dict[Side, str]
    """Where each side's clients run."""
    output: str
    """The folder for result files."""
    generator: str = ""
    tokens: tuple[str, ...] = ()

    def result_file(self, group: str, index: int) -> str:
        safe = re.sub(r"[^\w.-]", "_", group).lstrip(".-")
        # Cut it short: a file's name holds 255 bytes, and a profiler adds to this one.
        stem = safe.encode()[:200].decode(errors="ignore") or "problem"
        return f"{self.output}/{stem}-{index:06d}.yaml"


@dataclass(frozen=True)
class Options:
    argv: list[str] = field(default_factory=list)
    name: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    path: Path | None = None
    suite: str | dict[str, str] | None = None
    """A generator's name, or one for each pattern of the machine's labels."""
    backcast: dict[str, Any] = field(default_factory=dict)
    build_dir: str | None = None
    """The folder that clients run in. It is not a Path, as the suite's build may create it."""
    metrics: dict[str, Mapped] = field(default_factory=dict)
    profiler: Literal["rocprofv3"] | Profiler | None = None
    requires: tuple[str, ...] = ()
    timeout: float | None = None
    site: dict[str, Any] = field(default_factory=dict, metadata={"key": False})
    """The fields of a ``Site``, which the supervisor fills in."""

    def __post_init__(self) -> None:
        if self.site:
            return  # Checked when the suite was read; the nested options are plain JSON by now.
        if bool(self.argv) == bool(self.path):
            raise InputError('a command needs either "argv" or "path" (a file of problems)')
        for key in ("name", "params") if self.path else ("suite", "backcast"):
            if getattr(self, key):
                raise InputError(
                    f'"{key}" goes with "{"argv" if self.path else "path"}"; remove it'
                )
        if self.timeout is not None and not 0 < self.timeout <= MAX_TIMEOUT:
            raise InputError("timeout must be over 0 seconds, and at most a week")
        for name, mapped in self.metrics.items():
            if mapped.is_read:
                mapped.metric(name)
            elif not mapped.gate or mapped.better:
                raise InputError(f'the metric "{name}" needs a field or a unit')
            if isinstance(self.profiler, Profiler) and name in self.profiler.metrics:
                raise InputError(f'"{name}" is also the profiler\'s metric; name it only once')
        self._check_grid()

    @property
    def grid(self) -> dict[str, list[Any]]:
        return {name: v if isinstance(v, list) else [v] for name, v in self.params.items()}

    def _check_grid(self) -> None:
        if "output" in self.params:
            raise InputError("{output} is the result file; give the parameter another name")
        for name in sorted(placeholders(self.argv) - {"output", *self.params}):
            raise InputError(
                f'argv has {{{name}}}, but params has no "{name}"; add it, '
                f"or write {{{{{name}}}}} to keep the braces"
            )
        # Refuse a mistyped placeholder, or every problem would run the same command.
        for name in sorted({"output", *self.params} - placeholders(self.argv)):
            if text := _miswritten(self.argv, name):
                raise InputError(
                    f"{text} in argv would stay as it is; a placeholder is only a name in braces, "
                    'of letters, digits, "_" and "-", that starts with a letter'
                )
        for name, values in self.grid.items():
            if not values or any(value is None or isinstance(value, dict) for value in values):
                raise InputError(f'the parameter "{name}" needs a list of numbers or words')


def placeholders(argv: Sequence[str]) -> set[str]:
    return {name for word in argv for _, name in _PLACEHOLDER.findall(word) if name}


def _miswritten(argv: Sequence[str], name: str) -> str | None:
    """Return a miswritten placeholder, such as ``{m:04d}`` or ``{ m }``, if there is one."""
    near_miss = re.compile(rf"\{{\s*{re.escape(name)}\s*([:!][^{{}}\s]{{0,20}})?\}}")
    found = (near_miss.search(_PLACEHOLDER.sub("", word)) for word in argv)
    return next((match[0] for match in found if match), None)


def fill(argv: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    """Replace the placeholders. A value is never split, or searched for placeholders itself."""
    return [_PLACEHOLDER.sub(lambda m: m[1] or _text(values[m[2]]), word) for word in argv]


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
