"""Recognising changed code that was installed or built outside the checkouts."""

import functools
import importlib.metadata
import json
import os
import sys
import urllib.parse
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from benchgate.harness.side_code import Code, is_within

_NATIVE = (".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".hip", ".h", ".hpp", ".pyx", ".pxd", ".rs")
_KEYED_BY_SOURCE = ("triton", "torchinductor")
"""Caches in which two sides get one library only if they gave it the same source."""
_NEVER_COPIES = {*sys.stdlib_module_names, "__main__"}


class ChangedCode:
    """Recognises outside copies of the files that head changed. A copy of any other is harmless."""

    def __init__(self, code: Code) -> None:
        self._code = code
        changed = [*map(Path, code.changed)]
        self._native = [file for file in changed if file.suffix in (*_NATIVE, ".so")]
        self._modules = {self._module_name(file): file for file in changed if file.suffix == ".py"}

    def advice_if_copy(self, name: str, file: str) -> str | None:
        """Return what to do, if a module from outside the checkout stands for a changed file."""
        source = None if name.split(".")[0] in _NEVER_COPIES else self._modules.get(name)
        # A file such as backends/torch.py is named after a package, and is no copy of it.
        if source and source.name == Path(file).name:
            folder = source.parents[name.count(".") + (source.stem == "__init__")]
            return f'not from {source}, which changed; add "{folder}" to the suite\'s import_paths'
        if file.endswith(tuple(EXTENSION_SUFFIXES)):
            for source in self._native:
                if source.name.partition(".")[0] == name and name not in _NEVER_COPIES:
                    return _build_it(source)
        return None

    def advice_if_built(self, library: str) -> str | None:
        """Return what to do, if pip built a library from sources that have changed."""
        for source in self._native:
            if (folder := self._pip_built.get(library)) and source.is_relative_to(folder):
                return _build_it(source)
        return None

    def may_be_cached_build(self, library: str) -> bool:
        """Return whether native sources changed, and a library lies in the user's caches."""
        caches = (f"{os.environ.get('HOME')}/.", os.environ.get("XDG_CACHE_HOME") or "~")
        return (
            bool(self._native)
            and library.startswith(caches)
            and not is_within(library, [sys.prefix, sys.base_prefix])
            and not any(word in library for word in ("site-packages", *_KEYED_BY_SOURCE))
        )

    def _module_name(self, file: Path) -> str:
        parts = [] if file.stem == "__init__" else [file.stem]
        for folder in file.parents[:-1]:
            if not Path(self._code.root, folder, "__init__.py").exists():
                break
            parts.append(folder.name)
        return ".".join(reversed(parts))

    @functools.cached_property
    def _pip_built(self) -> dict[str, Path]:
        """Map each file that pip installed from the repository (PEP 610) to its source folder."""
        found = {}
        for package in importlib.metadata.distributions():
            url = json.loads(package.read_text("direct_url.json") or "{}").get("url", "")
            source = Path(urllib.parse.unquote(url.removeprefix("file://")))
            for root in filter(source.is_relative_to, self._code.foreign):
                for file in package.files or ():
                    found[os.path.realpath(str(file.locate()))] = source.relative_to(root)
        return found


def _build_it(source: Path) -> str:
    return (
        f"which was not built from this side's {source}; give the suite a build that makes it in "
        "the checkout, such as `python setup.py build_ext --inplace`"
    )
