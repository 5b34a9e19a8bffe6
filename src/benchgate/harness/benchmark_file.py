"""Running a benchmark file: whole, or its imports in a fork server and the rest in each child."""

import ast
import sys
import types
from pathlib import Path

from benchgate.errors import InputError

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

_begun: dict[Path, tuple[types.ModuleType, types.CodeType]] = {}
"""For each file whose header has run, its module and the code that is still to run."""


def run_file(path: Path) -> types.ModuleType:
    """Run a benchmark file as a module that can import its siblings.

    It gets a name of its own, so that ``json.py`` or ``mylib.py`` hides nothing that it imports.
    """
    if path in _begun:
        module, code = _begun.pop(path)
    else:
        module, code = _new_module(path), _compile(_read(path), path)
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


def _read(path: Path) -> bytes:
    if b"\0" in (source := path.read_bytes()):
        raise InputError(f"{path.name} is not UTF-8 text; save it as that")
    return source


def _compile(source: bytes | ast.Module, path: Path) -> types.CodeType:
    return compile(source, path, "exec", dont_inherit=True)


def _new_module(path: Path) -> types.ModuleType:
    module = types.ModuleType(f"benchgate_{path.stem}".replace(".", "_"))
    module.__file__ = str(path)
    packages = []
    for folder in path.parents:
        if not (folder / "__init__.py").exists():
            break
        packages.append(folder.name)
    module.__package__ = ".".join(reversed(packages))
    # Put its folder last, as a file of benchmarks is often named after the package that it
    # measures.
    sys.path.append(str(path.parent))
    sys.argv = [str(path)]
    sys.modules[module.__name__] = module
    return module
