"""Running a file of ``@benchmark`` functions."""

import inspect
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from benchgate import authoring
from benchgate.authoring import Definition
from benchgate.harness.imports import run_file


def load_definitions(path: Path) -> list[Definition]:
    """Return the benchmarks that a file defines, or imports by name from another file."""
    start = len(authoring.definitions)
    module = run_file(path)
    visible = {id(value) for value in vars(module).values()}
    decorated = [_with_outer_decorators(definition, module) for definition in authoring.definitions]
    return [
        definition
        for index, definition in enumerate(decorated)
        if id(definition.function) in visible
        or (index >= start and definition.function.__module__ == module.__name__)
    ]


def _with_outer_decorators(definition: Definition, module: ModuleType) -> Definition:
    """Return the definition, with any decorators written above ``@benchmark`` applied too."""
    inner = definition.function
    outer = vars(module).get(inner.__name__)
    if callable(outer) and inspect.unwrap(outer, stop=lambda layer: layer is inner) is inner:
        return replace(definition, function=outer)
    return definition
