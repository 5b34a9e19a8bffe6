"""Running a file of definitions, which imports ``core`` as it does in PyTorch's repository."""

import contextlib
import itertools
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from benchgate.errors import InputError
from benchgate.harness.benchmark_file import run_file
from benchgate.kinds import aliases
from benchgate.kinds.grouped import api
from benchgate.kinds.grouped.api import AutoLabels, GroupedBenchmark, TimerArgs
from benchgate.kinds.grouped.parsing import Label, parse_stmts
from benchgate.records.limits import MAX_DEFINITION_KEYS, MAX_DEPTH

Definition = Mapping[Label | str | None, Any]
FlatIntermediateDefinition = dict[Label, GroupedBenchmark | TimerArgs]
FlatDefinition = tuple[tuple[Label, AutoLabels, TimerArgs], ...]
_TYPES = ("Label", "Definition", "FlatIntermediateDefinition", "FlatDefinition")


def load_definitions(path: Path) -> FlatIntermediateDefinition:
    with _core():
        found = vars(run_file(path)).get("BENCHMARKS")
    if not isinstance(found, Mapping):
        raise InputError(f"{path.name} must set BENCHMARKS to a dict from label to definition")
    definitions = flatten(found)
    if not definitions:
        raise InputError(f"BENCHMARKS in {path.name} has no definition")
    if () in definitions:
        raise InputError(f"a definition in {path.name} has no label; give it a key")
    return definitions


def flatten(schema: Definition) -> FlatIntermediateDefinition:
    """Join each definition's keys into its label; the key ``None`` adds nothing."""
    flat: FlatIntermediateDefinition = {}
    # Count the keys as they are walked. By reusing dicts, a few lines can describe billions.
    visited = itertools.count(1)

    def add(nested: Definition, outer: Label, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise InputError(f"definitions are nested more than {MAX_DEPTH} deep")
        for key, value in nested.items():
            if next(visited) > MAX_DEFINITION_KEYS:
                raise InputError(
                    f"definitions have more than {MAX_DEFINITION_KEYS:,} keys; split the file"
                )
            label = (*outer, *_parts(key))
            if isinstance(value, Mapping):
                add(value, label, depth + 1)
            elif not isinstance(value, GroupedBenchmark | TimerArgs):
                raise InputError(
                    f"{label} is a {type(value).__name__}; make it with GroupedStmts, "
                    "GroupedModules, GroupedVariants or TimerArgs"
                )
            elif label in flat:
                raise InputError(f"two definitions have the label {label}; rename one")
            else:
                flat[label] = value

    if not isinstance(schema, Mapping):
        raise InputError(f"flatten takes a dict of definitions, not a {type(schema).__name__}")
    add(schema, (), 1)
    return flat


def _parts(key: object) -> Label:
    parts = () if key is None else key if isinstance(key, tuple) else (key,)
    if not all(isinstance(part, str) for part in parts):
        raise InputError(f"the key {key!r} must be a string, a tuple of strings, or None")
    return parts


@contextlib.contextmanager
def _core() -> Iterator[None]:
    """Provide ``core`` while a file loads. Afterwards, the project may import its own ``core``."""
    hidden = aliases.withdraw("core")
    aliases.provide_package("core")
    aliases.provide("core.api", vars(api))
    aliases.provide("core.utils", {"flatten": flatten, "parse_stmts": parse_stmts})
    aliases.provide("core.types", {name: globals()[name] for name in _TYPES})
    try:
        yield
    finally:
        aliases.withdraw("core")
        sys.modules.update(hidden)
