"""Finds the suite that the user named, and reads it into a ``Suite``."""

import contextlib
import copy
import functools
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, TypeAdapter

import benchgate.configs
from benchgate.errors import InputError, unknown
from benchgate.plugins import DEFAULT_KIND, load_kind, registered_kinds
from benchgate.records.limits import MAX_CASES
from benchgate.records.metric import CALL_COUNTS, METRICS
from benchgate.records.suite import Entry, Suite, Target
from benchgate.suite import shorthand
from benchgate.suite.discovery import find_entries
from benchgate.suite.document import Node, read_document
from benchgate.suite.expectations import read_gate
from benchgate.suite.paths import files_of
from benchgate.suite.schema import validator_for
from benchgate.suite.settings import Placement, SuiteKeys
from benchgate.suite.values import choice, is_blank, is_null
from benchgate.suite.yaml_builder import YamlDict

SUFFIXES = (".py", ".yaml", ".yml")
_KIND: TypeAdapter[str] = TypeAdapter(
    Annotated[str, BeforeValidator(lambda word: choice(word, "kind", registered_kinds()))]
)
_serializer = functools.cache(TypeAdapter[object])


def load_suite(name_or_path: str | Path) -> Suite:
    """Read a shipped suite by name, a ``.py`` file of benchmarks, a YAML file or ``KIND:PATH``."""
    shipped = shipped_suites()
    typed = str(name_or_path)
    if typed in shipped:
        return _read_yaml(shipped[typed], shipped[typed].name)
    path = suite_path(typed)
    if named := shorthand.split(path):
        return _read_shorthand(path, *named)
    _check_file(typed, list(shipped))
    if path.suffix == ".py":
        if "benchgate" not in _text(path):
            _refuse_other_harness(typed)
        entry = Entry(DEFAULT_KIND, {"path": path.name}, f"{typed}:1", records=_may_record(path))
        return Suite(path.stem, path, (entry,))
    return _read_yaml(path, typed)


def suite_path(typed: str) -> Path:
    """Return the absolute path of a suite that is not a shipped one. It need not exist."""
    path = shorthand.as_path(typed)
    # Resolve only the folder: if the file is a link, its target may have another name and folder.
    return path.parent.resolve() / path.name


def _read_shorthand(path: Path, kind: str, target: Path) -> Suite:
    where, name = f"{kind}:{os.path.relpath(target)}", path.name.partition(":")[2]
    if not (target.exists() or re.search(r"[*?[]", name)):
        raise InputError(f"{where}: no such file or folder")
    item = YamlDict()
    item |= {"kind": kind, "path": name}
    item.lines = dict.fromkeys(item, 0)
    entries = _read_entries(Node(item, "SUITE", where), path.parent)
    return Suite(shorthand.default_name(path), path, tuple(entries))


def _refuse_other_harness(typed: str) -> None:
    """If a file or a folder holds another harness's benchmarks, name the SUITE that runs them."""
    if found := find_entries(Path(typed)):
        forms = " or ".join(f"{kind}:{path}" for kind, path in found[:3])
        raise InputError(f"{typed} is not a suite, but has benchmarks; give {forms} as the suite")


def _text(file: Path) -> str:
    with contextlib.suppress(OSError):
        return file.read_text("utf-8-sig", "replace")
    return ""


def _may_record(path: Path) -> bool:
    """Return whether a benchmark file may call ``record``. Any file in a folder may."""
    return path.is_dir() or re.search(r"\brecord\b", _text(path)) is not None


def shipped_suites() -> dict[str, Path]:
    folder = Path(benchgate.configs.__file__).resolve().parent
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def _check_file(typed: str, shipped: list[str]) -> None:
    advice = f"give a .yaml or .py file, or a shipped suite ({', '.join(shipped)})"
    # Ask os.path, as Path would raise for a name that is too long or a folder that cannot be read.
    if os.path.isdir(typed):  # noqa: PTH112
        if not any(Path(typed).glob("*.y*ml")):
            _refuse_other_harness(typed)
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
    if path.suffix == ".py" or shorthand.split(path):
        return shorthand.default_name(path), {}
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
    plugin = load_kind(kind)
    validator = validator_for(plugin.options, is_blank, ignored=("kind",))
    options = replace(node, name=f'kind "{kind}"').validate(validator, folder)
    grid = getattr(options, "grid", {})
    size = math.prod(map(len, grid.values())) if grid else 0
    dumped = _serializer(plugin.options).dump_python(options, mode="json")
    if plugin.folder:
        try:
            dumped["path"] = os.path.relpath(plugin.folder(folder / options.path), folder)
        except InputError as error:
            raise node.at("path").error(str(error)) from None
    records = plugin.can_record and _may_record(folder / options.path)
    return Entry(kind, dumped, node.where, size, records)


def too_many_cases(entry: Entry) -> InputError:
    return InputError(
        f"{entry.where}: with this entry, the suite has more than {MAX_CASES:,} cases, "
        "which is the limit; split the suite"
    )


def check_gates(names: Iterable[str], entries: Sequence[Entry]) -> None:
    """Refuse a name that is no metric of these entries, since a mistyped gate could never fail."""
    known = [*CALL_COUNTS]
    for entry in entries:
        if entry.records or (own := load_kind(entry.kind).metrics(entry.options)) is None:
            return  # Any name may turn up. The report warns of one that did not.
        known += own
    for name in names:
        if name not in known and name not in METRICS:
            raise InputError(unknown("metric", name, dict.fromkeys([*known, *METRICS])))
