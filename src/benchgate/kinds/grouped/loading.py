"""Running a file of definitions, which imports ``core`` as it does in PyTorch's repository."""

import contextlib
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from benchgate.errors import InputError
from benchgate.harness.imports import run_file
from benchgate.kinds import aliases

if TYPE_CHECKING:
    from benchgate.kinds.grouped.nesting import FlatIntermediateDefinition

_TYPES = ("Label", "Definition", "FlatIntermediateDefinition", "FlatDefinition")


def load_definitions(path: Path) -> "FlatIntermediateDefinition":
    # Imported only now: it imports torch.utils.benchmark, which is slow, and no round needs it.
    from benchgate.kinds.grouped.nesting import flatten

    reach_siblings(path)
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


def reach_siblings(path: Path) -> None:
    """Let a file import its siblings by its folder's name, even with no ``__init__.py`` there."""
    package = path.parent
    while (package.parent / "__init__.py").exists() and package != package.parent:
        package = package.parent
    sys.path += [str(package.parent), str(path.parent)]


@contextlib.contextmanager
def _core() -> Iterator[None]:
    """Provide ``core`` while a file loads. Afterwards, the project may import its own ``core``."""
    from benchgate.kinds.grouped import api, nesting, parsing

    hidden = aliases.withdraw("core")
    aliases.provide_package("core")
    aliases.provide("core.api", vars(api))
    aliases.provide("core.utils", {"flatten": nesting.flatten, "parse_stmts": parsing.parse_stmts})
    aliases.provide("core.types", {name: getattr(nesting, name) for name in _TYPES})
    try:
        yield
    finally:
        aliases.withdraw("core")
        sys.modules.update(hidden)
