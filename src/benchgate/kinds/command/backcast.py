"""Backcasting: rebuilding today's problems from the classes of an older checkout."""

import dataclasses
import enum
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from benchgate.kinds.command import rrperf
from benchgate.kinds.command.fields import default_of


class MissingClassError(Exception):
    """The older checkout has no such problem."""


class MissingRuleError(Exception):
    """The older class has a field that today's problem cannot fill."""


class Checkout:
    """One side's checkout, from which its own versions of the problem classes are loaded.

    Loading them unloads today's modules, so take today's commands first.
    """

    def __init__(self, root: Path, build: str, today: Path, files: Mapping[str, Path]) -> None:
        """``files`` maps each module that defines one of today's problems to its file."""
        self._root, self._today = root, today
        self.files: dict[str, Path] = {}
        """This checkout's own version of each of those, where it has one."""
        for module, file in files.items():
            places = [rrperf.package_beside(build) / "problems.py"] * (module == rrperf.PROBLEMS)
            own = next((p for p in (*places, self._moved(file)) if p.is_file()), file)
            if not own.samefile(file):
                self.files[module] = own
        self._modules: dict[str, ModuleType | Exception] = {}

    def module(self, name: str) -> ModuleType:
        if name not in self._modules:
            try:
                self._modules[name] = self._load(self.files[name])
            except Exception as error:
                self._modules[name] = error
        if isinstance(module := self._modules[name], Exception):
            raise ImportError(f"{self.files[name].name} cannot be imported: {module!r}")
        return module

    def _moved(self, path: Path) -> Path:
        """Return this checkout's counterpart of a path in today's. Other paths stay as they are."""
        inside = path.is_relative_to(self._today) and "site-packages" not in path.parts
        return self._root / path.relative_to(self._today) if inside else path

    def _load(self, file: Path) -> ModuleType:
        if self._root != self._today:
            sys.path[:] = [str(self._moved(Path(entry))) for entry in sys.path]
            for name, module in list(sys.modules.items()):
                origin = Path(getattr(module, "__dict__", {}).get("__file__") or "")
                if self._moved(origin) != origin and not name.startswith("benchgate."):
                    del sys.modules[name]
        return rrperf.load_classes(file)


def rebuild(new: Any, old_module: ModuleType, rules: Mapping[str, Any]) -> tuple[Any, list[str]]:
    """Return the problem as the older class, and the names of the set fields that it lacks."""
    name = type(new).__name__
    old_class = getattr(old_module, name, None)
    if not (isinstance(old_class, type) and dataclasses.is_dataclass(old_class)):
        raise MissingClassError(f"its checkout has no class {name}")
    given, lost = {}, list[str]()

    def carried(value: Any) -> Any:
        """Convert nested enums and dataclasses too: today's would equal none of the older ones."""
        if type(value) is tuple:
            return tuple(map(carried, value))
        if not hasattr(old_module, type(value).__name__):
            return value
        if isinstance(value, enum.Enum):
            return getattr(getattr(old_module, type(value).__name__), value.name)
        if dataclasses.is_dataclass(value):
            value, inner = rebuild(value, old_module, rules)
            lost.extend(inner)
        return value

    for field in dataclasses.fields(old_class):
        if not field.init:
            continue
        value = getattr(new, field.name, dataclasses.MISSING)
        was_a_switch = isinstance(value, str) and field.type in (bool, "bool")
        if field.name in rules and (value is dataclasses.MISSING or was_a_switch):
            rule = rules[field.name]
            given[field.name] = rule(new) if callable(rule) else rule
        elif value is dataclasses.MISSING:
            raise MissingRuleError(
                f'its {name} has the field "{field.name}", which today\'s lacks; '
                "add a rule for it under backcast"
            )
        else:
            given[field.name] = carried(value)
    for field in dataclasses.fields(new):
        if field.init and field.name not in given and getattr(new, field.name) != default_of(field):
            lost.append(field.name)
    return old_class(**given), lost
