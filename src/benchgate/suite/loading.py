"""Finds the suite that the user named, and reads it into a ``Suite``."""

import copy
import functools
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, TypeAdapter

import benchgate.configs
from benchgate.errors import InputError, unknown
from benchgate.plugins import DEFAULT_KIND, load_kind, registered_kinds
from benchgate.records.limits import MAX_CASES
from benchgate.records.metric import METRICS
from benchgate.records.suite import Entry, Suite, Target
from benchgate.suite.document import Node, read_document
from benchgate.suite.expectations import read_gate
from benchgate.suite.paths import files_of
from benchgate.suite.schema import validator_for
from benchgate.suite.settings import Placement, SuiteKeys
from benchgate.suite.values import choice, is_blank, is_null

SUFFIXES = (".py", ".yaml", ".yml")
_KIND: TypeAdapter[str] = TypeAdapter(
    Annotated[str, BeforeValidator(lambda word: choice(word, "kind", registered_kinds()))]
)
_serializer = functools.cache(TypeAdapter[object])


def load_suite(name_or_path: str | Path) -> Suite:
    """Read a shipped suite by name, a ``.py`` file of benchmarks, or a YAML file."""
    shipped = shipped_suites()
    typed = str(name_or_path)
    if typed in shipped:
        return _read_yaml(shipped[typed], shipped[typed].name)
    _check_file(typed, list(shipped))
    # Resolve only the folder: if the file is a link, its target may have another name and folder.
    path = Path(typed).parent.resolve() / Path(typed).name
    if path.suffix == ".py":
        return Suite(path.stem, path, (Entry(DEFAULT_KIND, {"path": path.name}, f"{typed}:1"),))
    return _read_yaml(path, typed)


def shipped_suites() -> dict[str, Path]:
    folder = Path(benchgate.configs.__file__).resolve().parent
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def _check_file(typed: str, shipped: list[str]) -> None:
    advice = f"give a .yaml or .py file, or a shipped suite ({', '.join(shipped)})"
    # Ask os.path, as Path would raise for a name that is too long or a folder that cannot be read.
    if os.path.isdir(typed):  # noqa: PTH112
        inside = sorted(path for path in Path(typed).glob("*") if path.suffix in SUFFIXES)
        example = max(inside, key=lambda path: path.suffix != ".py", default=None)
        advice = f"name a file in it, such as {example}" if example else advice
        raise InputError(f"{typed} is a folder, not a suite; {advice}")
    if not os.path.isfile(typed):  # noqa: PTH113
        if Path(typed).suffix or os.sep in typed:
            raise InputError(f"{typed}: no such file; {advice}")
        raise InputError(unknown("suite", typed, shipped))
    if Path(typed).suffix.lower() not in SUFFIXES:
        raise InputError(f"{typed} is not a suite; {advice}")


def read_placement(path: Path, shown_as: str) -> tuple[str, dict[str, Target]]:
    """Return a suite's name and targets. The files that it names need not be beside it."""
    if path.suffix == ".py":
        return path.stem, {}
    validator = validator_for(Placement, is_null, ignored=tuple(SuiteKeys.__annotations__))
    keys = _read_mapping(path, shown_as).validate(validator)
    return keys.get("name", path.stem), keys.get("targets", {})


def _read_mapping(path: Path, shown_as: str) -> Node:
    document = read_document(path, shown_as, "a suite")
    if not isinstance(document.value, dict):
        raise document.error('a suite is a mapping with a list under "benchmarks:"')
    return document


def _read_yaml(path: Path, shown_as: str) -> Suite:
    document = _read_mapping(path, shown_as)
    keys = {"name": path.stem} | document.validate(validator_for(SuiteKeys, is_null))
    listed = document.at("benchmarks")
    if not keys.pop("benchmarks", None):
        raise listed.error('the suite has no benchmarks; add "- path: ops.py" under "benchmarks:"')
    entries, declared = [], 0
    for index in range(len(listed.value)):
        for entry in _read_entries(listed.at(index), path.parent):
            entries.append(entry)
            if (declared := declared + entry.grid_size) > MAX_CASES:
                raise too_many_cases(entry)
    try:
        check_gates(keys.get("gated_metrics", ()), entries)
    except InputError as error:
        raise document.at("gated_metrics").error(str(error)) from None
    if "expectations" in keys:  # Read it now, so that a bad file is refused before any measuring.
        read_gate(path.parent / keys["expectations"])
    has_rounds_key = "rounds" in document.value
    return Suite(path=path, entries=tuple(entries), has_rounds_key=has_rounds_key, **keys)


def _read_entries(node: Node, folder: Path) -> Iterator[Entry]:
    """Yield an item's entry, or one for each file if its ``path`` is a folder or a glob."""
    if not isinstance(node.value, dict):
        example = (isinstance(node.value, str) and node.value) or "ops.py"
        raise node.error(f'a benchmark needs keys, as in "- path: {example}"')
    kind = node.at("kind").validate(_KIND) if "kind" in node.value else DEFAULT_KIND
    files = None
    if isinstance(typed := node.value.get("path"), str) and not is_blank(typed):
        try:
            files = files_of(typed, folder, load_kind(kind).file_marker)
        except (InputError, OSError) as error:
            raise node.at("path").error(str(error)) from None
    if files is None:
        yield _read_entry(node, kind, folder)
    for file in files or ():
        options = copy.copy(node.value)
        options["path"] = file
        yield _read_entry(replace(node, value=options), kind, folder)


def _read_entry(node: Node, kind: str, folder: Path) -> Entry:
    declared = load_kind(kind).options
    validator = validator_for(declared, is_blank, ignored=("kind",))
    options = replace(node, name=f'kind "{kind}"').validate(validator, folder)
    grid = getattr(options, "grid", {})
    size = math.prod(map(len, grid.values())) if grid else 0
    return Entry(kind, _serializer(declared).dump_python(options, mode="json"), node.where, size)


def too_many_cases(entry: Entry) -> InputError:
    return InputError(
        f"{entry.where}: with this entry, the suite has more than {MAX_CASES:,} cases, "
        "which is the limit; split the suite"
    )


def check_gates(names: Iterable[str], entries: Sequence[Entry]) -> None:
    """Refuse a name that is no metric of these entries, since a mistyped gate could never fail."""
    known: list[str] = []
    for entry in entries:
        if (own := load_kind(entry.kind).metrics(entry.options)) is None:
            return  # Any name may turn up. The report warns of one that did not.
        known += own
    for name in names:
        if name not in known and name not in METRICS:
            raise InputError(unknown("metric", name, dict.fromkeys([*known, *METRICS])))
