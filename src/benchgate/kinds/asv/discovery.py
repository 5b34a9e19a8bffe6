"""Importing a folder of asv's benchmarks, and finding them by asv's rules."""

import importlib.util
import inspect
import pkgutil
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from benchgate.harness.benchmark_file import importing

_TYPE = re.compile(r"(time|timeraw|peakmem|mem|track)_.|(Timeraw|Time|PeakMem|Mem|Track)[A-Z_].")


@dataclass(frozen=True)
class Benchmark:
    name: str
    """As asv gives it: the module within the folder, the class and the function, joined by dots."""
    type: str
    module: ModuleType
    owner: Any
    """Its class, or None."""
    attribute: str

    def sources(self) -> list[Any]:
        """Return where its settings may be: the function, a new instance, and the module."""
        owners = [self.owner(), self.module] if self.owner else [self.module]
        return [getattr(owners[0], self.attribute), *owners]


def setting(sources: list[Any], name: str, default: Any = None) -> Any:
    """Return the attribute ``name`` of the first source that sets it."""
    found = (getattr(source, name, None) for source in sources)
    return next((value for value in found if value is not None), default)


def steps(sources: list[Any], name: str) -> list[Callable[..., Any]]:
    """Return each source's ``setup`` or ``teardown``, in any letter case, the function's first."""
    found = (
        getattr(source, key) for source in sources for key in dir(source) if key.lower() == name
    )
    return [step for step in found if step is not None]


def import_module(folder: Path, inner: str = "") -> ModuleType:
    """Import the folder as a top-level package, or a module within it."""
    with importing():
        if folder.name not in sys.modules:
            spec = importlib.util.spec_from_file_location(folder.name, folder / "__init__.py")
            assert spec is not None
            assert spec.loader is not None
            sys.modules[folder.name] = package = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(package)
        return importlib.import_module(f"{folder.name}.{inner}".rstrip("."))


def modules(folder: Path, inner: str = "") -> Iterator[ModuleType]:
    yield (module := import_module(folder, inner))
    for found in pkgutil.iter_modules(getattr(module, "__path__", [])):
        yield from modules(folder, f"{inner}.{found.name}".lstrip("."))


def benchmarks_of(module: ModuleType) -> Iterator[Benchmark]:
    prefix = module.__name__.split(".", 1)[1:]
    for key, value in list(vars(module).items()):
        members: list[tuple[Any, str, Any]] = []
        if inspect.isclass(value) and not inspect.isabstract(value):
            members = [(value, *each) for each in inspect.getmembers(value, _is_function)]
        elif inspect.isfunction(value):
            members = [(None, key, value)]
        for owner, attribute, function in () if key.startswith("_") else members:
            own = [owner.__name__, attribute] if owner else [function.__name__]
            given = getattr(function, "benchmark_name", None)
            typed = _TYPE.match(given.rpartition(".")[2] if given else attribute)
            if typed and not getattr(function, "skip_benchmark", False):
                name = given or ".".join([*prefix, *own])
                yield Benchmark(name, (typed[1] or typed[2]).lower(), module, owner, attribute)


def _is_function(value: object) -> bool:
    return inspect.isfunction(value) or inspect.ismethod(value)
