"""Importing one side's code, and proving that no other copy was imported."""

import importlib.util
import os
import sys
import types
from pathlib import Path
from typing import Any

from benchgate.harness import installed, programs
from benchgate.harness.side_code import Code, is_within, own_copy

_disowned: set[str] = set()
_noted: set[str] = set()
_entered: list[Code] = []


class WrongCopyError(ImportError):
    """The checkout has the module, but another copy of it was imported."""


class _Redirect:
    """An import hook that turns paths into another copy of the project into this side's.

    Benchmark files often put their own project on the path, and both sides run head's files.
    """

    def __init__(self, code: Code) -> None:
        self.code = code
        self._from_file = importlib.util.spec_from_file_location

    def from_file(self, name: str, location: Any = None, **options: Any) -> Any:
        """Redirect a module that is loaded by its path, which ``check_origins`` would never see."""
        own = location and own_copy(self.code, os.fsdecode(location))
        return self._from_file(name, own or location, **options)

    def find_spec(self, *_: object) -> None:
        if any(entry.startswith(tuple(self.code.foreign)) for entry in map(str, sys.path)):
            sys.path[:] = [own_copy(self.code, str(entry)) or entry for entry in sys.path]


def enter(code: Code) -> None:
    """Make this process run in a side's checkout, and import from it, unless it does already."""
    if code in _entered:
        return
    _entered.append(code)
    os.chdir(code.root)
    os.environ.update(code.variables)
    sys.path[:0] = code.import_paths
    if code.foreign:
        sys.meta_path.insert(0, redirect := _Redirect(code))
        importlib.util.spec_from_file_location = redirect.from_file
        programs.redirect(code)


def disown(name: str) -> None:
    """Say that the checkout's module of this name is no copy of the library of the same name."""
    _disowned.add(name)


def note_use(file: str) -> None:
    """Have ``check_origins`` look at a file that is measured but not imported, as a header is."""
    _noted.add(os.path.normpath(Path.cwd() / file))


def check_origins(code: Code) -> list[str]:
    """Raise if a module came from another copy, and return the project's files that were used.

    Those include a library in the user's home that may have been built from the checkout.
    With no other checkout and no preloaded library, check nothing and return no files.
    """
    if not code.foreign and not code.libraries:
        return []
    files, changed = [], installed.ChangedCode(code)
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if isinstance(module, types.ModuleType) else None
        if not isinstance(file, str) or name.startswith("benchgate"):
            continue
        if is_within(file, [code.root, *code.shared]):
            files.append(file)
        elif name not in _disowned and (folder := code.packages.get(name)):
            advice = f'add "{folder}" to the suite\'s import_paths'
            if str(Path(code.root, folder)) in code.import_paths:
                advice = "uninstall that copy, or take it off the path"
            raise WrongCopyError(
                f"{name} was imported from {file}, not from this side's checkout; {advice}"
            )
        elif own := own_copy(code, file):
            error = WrongCopyError if Path(own).exists() else ImportError
            raise error(f"{name} was imported from {file}, not from this side's checkout")
        elif name not in _disowned and (remedy := changed.advice_if_copy(name, file)):
            raise WrongCopyError(f"{name} was imported from {file}, {remedy}")
    for file in [*_native_libraries(), *sorted(_noted)]:
        if is_within(file, [code.root]):
            files.append(file)
        elif (own := own_copy(code, file)) and Path(own).exists():
            raise WrongCopyError(
                f"{file} was loaded, not this side's copy; find it from the current folder, "
                "which is this side's checkout"
            )
        elif remedy := changed.advice_if_built(file):
            raise WrongCopyError(f"{file} was loaded, {remedy}")
        elif changed.may_be_cached_build(file):
            files.append(file)
    return files


def _native_libraries() -> list[str]:
    """Return the native libraries in memory. ``ctypes`` and torch load some without an import."""
    if sys.platform != "linux":
        return []
    lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    mappings = (line.split(maxsplit=5) for line in lines)
    return sorted({fields[5] for fields in mappings if len(fields) == 6 and "x" in fields[1]})
