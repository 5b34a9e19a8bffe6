"""Running a file of definitions, which imports ``core`` as it does in PyTorch's repository."""

import contextlib
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType

from benchgate.harness.imports import run_file
from benchgate.kinds.grouped import api, labels, nesting, tables

_UTILS = {"flatten": nesting.flatten, "parse_stmts": tables.parse_stmts}
_TYPES = {
    "Label": labels.Label,
    "Definition": nesting.Definition,
    "FlatIntermediateDefinition": nesting.FlatIntermediateDefinition,
    "FlatDefinition": nesting.FlatDefinition,
}


def load_definitions(path: Path) -> nesting.FlatIntermediateDefinition:
    with _core():
        found = vars(run_file(path)).get("BENCHMARKS")
    if not isinstance(found, Mapping):
        raise TypeError(f"{path.name} must set BENCHMARKS to a dict from label to definition")
    definitions = nesting.flatten(found)
    if not definitions:
        raise ValueError(f"BENCHMARKS in {path.name} has no definition")
    if () in definitions:
        raise ValueError(f"a definition in {path.name} has no label; give it a key")
    return definitions


@contextlib.contextmanager
def _core() -> Iterator[None]:
    """An entry in ``sys.modules`` wins over any copy on the path."""
    parts = {
        "api": api,
        "utils": _module("core.utils", _UTILS),
        "types": _module("core.types", _TYPES),
    }
    aliases = {f"core.{name}": module for name, module in parts.items()}
    aliases["core"] = _module("core", {"__path__": [], **parts})
    hidden = {name: sys.modules[name] for name in aliases if name in sys.modules}
    sys.modules.update(aliases)
    try:
        yield
    finally:
        for name in aliases:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)


def _module(name: str, contents: Mapping[str, object]) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(contents)
    return module
