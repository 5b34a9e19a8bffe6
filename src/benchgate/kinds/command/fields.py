"""A problem's fields as JSON that is the same in every checkout."""

import dataclasses
import functools
from pathlib import PurePath
from typing import Any

from benchgate.kinds.parameters import to_json

Roots = tuple[str, ...]
"""The checkouts' folders, each with its last slash."""

_MOST_SHOWN = 12
"""A class with more fields shows only those that were set; rocRoller's GEMM has over forty."""


def default_of(field: "dataclasses.Field[Any]") -> Any:
    return field.default_factory() if callable(field.default_factory) else field.default


def fields_of(problem: Any, roots: Roots, brief: bool = False) -> dict[str, Any]:
    found = {}
    cls: type = type(problem)
    fields = _fields(cls)
    for name, default, shown in fields:
        value = getattr(problem, name)
        if (shown and not (brief and len(fields) > _MOST_SHOWN)) or value != default:
            found[name] = _plain(value, roots, brief)
    return found


def holds_own_path(problem: Any, roots: Roots) -> bool:
    """Whether a field is a path in a checkout, as a Tensile problem's ``config`` is."""
    cls: type = type(problem)
    values = (getattr(problem, name) for name, _, _ in _fields(cls))
    return any(isinstance(v, (str, PurePath)) and str(v).startswith(roots) for v in values)


def without_roots(text: str, roots: Roots) -> str:
    for root in roots if "/" in text else ():
        text = text.replace(root, "")
    return text


@functools.cache
def _fields(cls: type) -> list[tuple[str, Any, bool]]:
    # `output` is where set_output keeps the result file, which is no part of the problem.
    return [
        (field.name, default_of(field), field.repr)
        for field in dataclasses.fields(cls)
        if field.init and (field.name != "output" or field.default not in (None, ""))
    ]


def _plain(value: Any, roots: Roots, brief: bool) -> Any:
    if type(value) in (int, bool):
        return value
    if type(value) is str:
        return without_roots(value, roots)
    if dataclasses.is_dataclass(value):
        return fields_of(value, roots, brief)
    value = to_json(value)
    return without_roots(value, roots) if isinstance(value, str) else value
