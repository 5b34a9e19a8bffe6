"""What a kind of benchmark declares, and how the engine finds it.

A kind is a package with one ``Kind``. Another distribution offers one through an entry point:

    [project.entry-points."benchgate.kinds"]
    notebook = "benchgate_notebook:KIND"

The interpreter under test imports that package too, so at import it may need only the standard
library and torch. That is why a ``Kind`` names most of its parts, as ``"module:name"``: each is
imported only by the process that uses it.
"""

import functools
import importlib.util
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchgate.errors import InputError
from benchgate.records.limits import MAX_THREADS

DEFAULT_KIND = "function"
"""The kind of a ``.py`` suite, and of an entry that names none."""

_ENTRY_POINT_GROUP = "benchgate.kinds"
# Listed here rather than as entry points, so that a source tree works without being installed.
_BUILT_IN = {
    name: f"benchgate.kinds.{name}:KIND"
    for name in (
        "function",
        "grouped",
        "compile_time",
        "command",
        "fuser",
        "trace",
        "pytest",
        "script",
        "asv",
    )
}


@dataclass(frozen=True)
class Export:
    """A format of ``benchgate export``."""

    write: str
    """Names a function that takes a ``Run`` and returns the file's text."""
    names_targets: bool = False
    """Whether a reader of the file can tell which target measured what."""
    is_folder: bool = False
    """If so, the function also takes the ``Store``, and returns each file's text by its path."""


@dataclass(frozen=True)
class RunFolder:
    """Another tool's folder of results, which ``benchgate compare`` can take as a side."""

    read: str
    """Names a function that takes the folder's ``Path`` and returns a sequence of ``Shard``."""
    suffixes: tuple[str, ...]
    """Those of its result files, in lower case. A folder that has such a file is read this way."""
    recognises: Callable[[Path], bool] = lambda file: False
    """Whether a file of any name is a result. ``read`` then also takes that file by itself."""


@dataclass(frozen=True)
class Baseline:
    """Says that the values of one parameter are implementations, to report as speed-ups."""

    parameter: str
    value: str
    """The implementation that the others are compared with."""
    row: str = "benchmark"
    """The noun for what they all run, which is a row of the table."""
    flag: str | None = None
    """A field of a result's details, such as "fused". Where it is false, the table says so."""


@dataclass(frozen=True)
class Kind:
    options: type
    """A frozen dataclass of the keys of a suite's entry.

    The file in a field of type Path must exist. A field called ``path`` names the benchmark file,
    of which both sides of a comparison run head's version.
    """
    cases: str
    """Names the module that runs in the interpreter under test: see ``harness.workload.Cases``."""
    runner: str = "benchgate.execution.trials.runner:Runner"
    """Names the class that lists and measures its cases; by default, in forked Python processes."""
    metrics: Callable[[Mapping[str, Any]], Iterable[str] | None] = lambda options: ()
    """Returns the names of an entry's own metrics, or None if they are known only once it runs."""
    counts_any_case: bool = False
    """Whether gating ``instructions`` has all its cases counted, even those that did not ask."""
    runs_file: bool = False
    """Whether it begins each process by calling ``run_file`` on ``path``.

    A comparison then runs that file's imports once for each side, and not in every process.
    """
    file_marker: str | None = None
    """A regular expression that is found in each of its benchmark files.

    With one, ``path`` may be a folder, and files that lack it are left out of a folder or a glob.
    """
    signature: str | None = None
    """A regular expression that is found in another harness's files that this kind runs.

    ``benchgate init`` finds such files by it, and an error uses it to suggest ``KIND:PATH``.
    """
    entry_path: Callable[[Path], Path | None] = lambda file: file
    """Returns the ``path`` that ``init`` writes for such a file, or None to leave the file out."""
    folder: Callable[[Path], Path] | None = None
    """Given ``path``, returns the folder of benchmarks, for a kind whose folder holds nothing else.

    Both sides of a comparison run head's version of all of it.
    """
    can_record: bool = False
    """Whether its cases may call ``record``, so that an unknown name may be a metric to gate."""
    exports: Mapping[str, Export] = field(default_factory=dict)
    """By the name that ``--format`` takes. Of two formats with one name, the earlier is used."""
    run_folder: RunFolder | None = None
    baseline: Baseline | None = None
    expected_by_name: bool = False
    """Whether an expectations file lists its cases by name alone, without their parameters."""
    v3_record: str | None = None
    """Names a function of a ``Result`` and a ``Measurement`` that makes its ``oss-v3`` record."""
    scribe_entries: str | None = None
    """Names a function of a ``Result`` that yields more to log, as a ``Struct`` and its fields."""


@functools.cache
def registered_kinds() -> dict[str, str]:
    """Return ``"module:name"`` for each kind's name. A built-in kind cannot be replaced."""
    from importlib.metadata import entry_points  # Here, as no case's process needs it.

    offered = {each.name: each.value for each in entry_points(group=_ENTRY_POINT_GROUP)}
    return _BUILT_IN | {name: offered[name] for name in sorted(offered) if name not in _BUILT_IN}


@functools.cache
def load_kind(name: str) -> Kind:
    """Import a registered kind. One whose package is broken is an ``InputError``."""
    reference = registered_kinds()[name]
    if not isinstance(kind := load_part(reference, f'the kind "{name}"'), Kind):
        raise InputError(f'the kind "{name}" must be a benchgate.plugins.Kind; {reference} is not')
    return kind


@functools.cache
def find_kind(name: str) -> Kind | None:
    """Return the kind of a stored case, or None if it is unknown or its package is broken.

    A stored run outlives the kinds that made it. Lost shards and pyperf files never had one.
    """
    try:
        return load_kind(name) if name in registered_kinds() else None
    except InputError:
        return None


def usable_kinds() -> Iterator[Kind]:
    """Import and yield the kinds one at a time, the built-in ones first. Skip any broken one."""
    return filter(None, map(find_kind, registered_kinds()))


def load_part(reference: str, what: str) -> Any:
    """Import what ``"module:name"`` names. If that fails, raise an InputError about ``what``."""
    try:
        return pkgutil.resolve_name(reference)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{what} cannot be loaded from {reference}: {error!r}; mend or uninstall its package"
        ) from None


def locate_kind(name: str) -> dict[str, Any]:
    """Return the arguments with which ``import_kind`` finds a kind in another interpreter."""
    reference = registered_kinds()[name]
    package = importlib.import_module(_top_level(reference))
    return {"reference": reference, "file": getattr(package, "__file__", None)}


def import_kind(reference: str, file: str | None) -> Kind:
    """Import a kind in the interpreter under test, which need not have it installed.

    Its top-level package is loaded from ``file``, so nothing beside it comes onto the path.
    """
    name = _top_level(reference)
    spec = importlib.util.spec_from_file_location(name, file) if file else None
    if name not in sys.modules and spec and spec.loader:
        sys.modules[name] = package = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(package)
    kind: Kind = pkgutil.resolve_name(reference)
    return kind


def _top_level(reference: str) -> str:
    return reference.partition(":")[0].partition(".")[0]


def refuse_empty(options: object, *keys: str) -> None:
    """Refuse an empty list or name, which would measure nothing and pass. None is allowed."""
    for key in keys:
        given = getattr(options, key)
        if given is not None and not (given and all(given)):
            raise InputError(f"{key} is empty, or has an empty name; give it a value")


def check_threads(count: object, key: str = "threads") -> None:
    if type(count) is not int or not 1 <= count <= MAX_THREADS:
        raise InputError(f"{key} must be a whole number from 1 to {MAX_THREADS}, not {count!r}")
