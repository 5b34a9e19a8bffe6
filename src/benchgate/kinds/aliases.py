"""Makes up modules, so that a file written for another project can keep that project's imports.

They go into ``sys.modules``, which wins over any copy on the path.
"""

import importlib.machinery
import importlib.util
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType


def provide(name: str, contents: Mapping[str, object]) -> None:
    """Make a module that has these contents. If it is in a package, provide that first."""
    module = ModuleType(name)
    vars(module).update({key: each for key, each in contents.items() if not key.startswith("__")})
    _register(module)


def provide_package(name: str, *folders: Path) -> None:
    """Make a package of the modules in these folders, without running their ``__init__.py``."""
    spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = list(map(str, folders))
    _register(importlib.util.module_from_spec(spec))


def withdraw(package: str) -> dict[str, ModuleType]:
    """Remove a package and its modules from ``sys.modules``, and return them."""
    names = [name for name in sys.modules if f"{name}.".startswith(f"{package}.")]
    return {name: sys.modules.pop(name) for name in names}


def _register(module: ModuleType) -> None:
    sys.modules[module.__name__] = module
    package, _, name = module.__name__.rpartition(".")
    if package:
        setattr(sys.modules[package], name, module)
