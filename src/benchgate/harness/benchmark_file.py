"""Running a benchmark file: whole, or its imports in a fork server and the rest in each child."""

import ast
import contextlib
import importlib.machinery
import sys
import time
import types
from collections.abc import Iterator
from pathlib import Path

from benchgate.errors import InputError

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

_begun: dict[Path, tuple[types.ModuleType, types.CodeType]] = {}
"""For each file whose header has run, its module and the code that is still to run."""

import_seconds = 0.0
"""What benchmark files and their imports took, in this process and in its fork servers."""


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """Count the block's time in ``import_seconds``."""
    global import_seconds
    before, started = import_seconds, time.perf_counter()
    yield
    import_seconds = before + time.perf_counter() - started  # Blocks may be nested.


def run_file(path: Path) -> types.ModuleType:
    """Run a benchmark file as a module that can import its siblings.

    It gets a name of its own, so that ``json.py`` or ``mylib.py`` hides nothing that it imports.
    """
    if path in _begun:
        module, code = _begun.pop(path)
    else:
        module, code = _new_module(path), _compile(_read(path), path)
    with importing():
        exec(code, vars(module))
    return module


def run_header(path: Path) -> None:
    """Run a file up to its last import before any definition. ``run_file`` then runs the rest.

    Importing the same modules by name would not do: the lines between imports often configure them.
    """
    statements, end = ast.parse(_read(path), path).body, 0
    for number, statement in enumerate(statements, 1):
        nodes = list(ast.walk(statement))
        if any(isinstance(node, _DEFINITIONS) for node in nodes):
            break
        if any(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes):
            end = number
    futures = [s for s in statements if isinstance(s, ast.ImportFrom) and s.module == "__future__"]
    module = _new_module(path)
    exec(_compile(ast.Module(statements[:end], []), path), vars(module))
    _begun[path] = module, _compile(ast.Module([*futures, *statements[end:]], []), path)


class WorkerFinder:
    """Lets a worker that was not forked unpickle what a benchmark file defines, such as a Dataset.

    The worker inherits ``sys.path``, which ends with the file's folder.
    """

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if name.startswith("benchgate_"):
            for folder in map(Path, reversed(sys.path)):
                for path in folder.glob("*.py"):
                    if _module_name(path) == name:
                        return importlib.machinery.ModuleSpec(name, self, origin=str(path))  # type: ignore[arg-type]
        return None

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> types.ModuleType:
        return run_file(Path(str(spec.origin)))

    def exec_module(self, module: types.ModuleType) -> None:
        pass


def _module_name(path: Path) -> str:
    return f"benchgate_{path.stem}".replace(".", "_")


def _read(path: Path) -> bytes:
    if b"\0" in (source := path.read_bytes()):
        raise InputError(f"{path.name} is not UTF-8 text; save it as that")
    return source


def _compile(source: bytes | ast.Module, path: Path) -> types.CodeType:
    return compile(source, path, "exec", dont_inherit=True)


def _new_module(path: Path) -> types.ModuleType:
    module = types.ModuleType(_module_name(path))
    module.__file__ = str(path)
    packages = []
    for folder in path.parents:
        if not (folder / "__init__.py").exists():
            break
        packages.append(folder.name)
    module.__package__ = ".".join(reversed(packages))
    # Put its folder last, as a benchmark file is often named after the package that it measures.
    sys.path.append(str(path.parent))
    sys.argv = [str(path)]
    sys.modules[module.__name__] = module
    return module
