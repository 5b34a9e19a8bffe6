"""A user's file of backends: naming them without running it, and importing it."""

import ast
import importlib.util
import sys
import types
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from benchgate.errors import InputError
from benchgate.harness import imports
from benchgate.kinds import aliases
from benchgate.kinds.trace import analysis
from benchgate.kinds.trace.tasks import LOAD, TASKS


def declared_backends(path: Path) -> list[tuple[str, str]]:
    """Return each backend's name and class name, without running the file.

    A machine that lacks the file's library must still list the same cases.
    """
    classes = [n for n in ast.parse(path.read_bytes(), path).body if isinstance(n, ast.ClassDef)]
    # Guess from its methods whether a class with a base from another file is a backend. ``load``
    # alone is enough, unless the file has a plain backend too: then it is more likely a reader.
    direct = any("TraceAnalysis" in _bases(node) for node in classes)
    signs = set(TASKS) if direct else {LOAD, *TASKS}
    found: dict[str, ast.ClassDef] = {}
    inherited: set[str] = set()
    for node in classes:
        if bases := _bases(node):
            methods = {each.name for each in node.body if isinstance(each, ast.FunctionDef)}
            if bases & {"TraceAnalysis", *found} or methods & signs:
                found[node.name] = node
                inherited |= bases
    names = {name: _literal_name(node) for name, node in found.items()}
    backends = [name for name in found if names[name] or name not in inherited]
    if not backends:
        raise InputError(f"{path.name} defines no subclass of TraceAnalysis at its top level")
    return [(names[name] or (path.stem if len(backends) == 1 else name), name) for name in backends]


def relative_to_checkout(path: Path) -> Path:
    """Return a project file's path relative to the checkout, so that each side runs its own copy.

    A backend is the code under test. With head's copy on both sides, a change that slows it down
    would be called unchanged.
    """
    spec = importlib.util.spec_from_file_location(path.stem, path)  # Redirected to this side's.
    own = Path(spec.origin) if spec and spec.origin else path
    return own.relative_to(Path.cwd()) if own.is_file() and own.is_relative_to(Path.cwd()) else path


def import_backend(file: Path, class_name: str) -> type[analysis.TraceAnalysis]:
    """Return a backend's class, running its file inside a made-up package.

    The real package's ``__init__`` would import every backend.
    """
    path = file.absolute()
    if not path.is_file():
        raise InputError(f"this side has no {file}")
    # Give a project's file a package that is not benchgate's, so that its origin is checked.
    outer = "benchgate_trace" if file.is_absolute() else "traced_project"
    package = f"{outer}.backends"
    aliases.withdraw(package)
    aliases.provide_package(outer, path.parent.parent)
    aliases.provide_package(package, path.parent)
    aliases.provide(f"{package}.common", vars(analysis))
    sys.path.append(str(path.parent))
    sys.meta_path.insert(0, _ShadowedLibraryFinder(path))

    module = types.ModuleType(f"{package}.{path.stem}")
    module.__file__, module.__package__ = str(path), package
    sys.modules.setdefault(module.__name__, module)
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    backend = vars(module).get(class_name)
    if not (isinstance(backend, type) and issubclass(backend, analysis.TraceAnalysis)):
        raise InputError(
            f"{path.name} has no class {class_name} that derives from benchgate's TraceAnalysis"
        )
    return backend


class _ShadowedLibraryFinder:
    """Finds a library past a file or folder of the same name, which would otherwise hide it.

    A backend's file is often named after its library, and so is Kineto's folder ``perfetto``.
    """

    def __init__(self, backend: Path) -> None:
        self._backend = backend

    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        if path is not None or name not in (self._backend.stem, "perfetto"):
            return None
        others = [entry for entry in sys.path if not self._is_namesake(Path(entry, name))]
        if len(others) == len(sys.path):
            return None
        spec = PathFinder.find_spec(name, others)
        if spec is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        if not Path(spec.origin or "").is_relative_to(Path.cwd()):
            imports.disown(name)
        return spec

    def _is_namesake(self, place: Path) -> bool:
        holds_it = place.name == "perfetto" and self._backend.is_relative_to(place)
        return holds_it or Path(f"{place}.py") == self._backend


def _bases(node: ast.ClassDef) -> set[str]:
    return {ast.unparse(base).rpartition(".")[2] for base in node.bases}


def _literal_name(node: ast.ClassDef) -> str | None:
    for statement in node.body:
        match statement:
            case ast.Assign([ast.Name("name")], ast.Constant(str(name))) | ast.AnnAssign(
                ast.Name("name"), _, ast.Constant(str(name))
            ):
                return name
    return None
