"""A problem's fields as JSON that is the same in every checkout."""

import dataclasses
import json
from typing import Any

from benchgate.kinds.parameters import to_json

Roots = tuple[str, ...]
"""The checkouts' folders, each ending in a slash."""

_MOST_SHOWN = 12
"""A class with more fields shows only those that were set; rocRoller's GEMM has over forty."""


def default_of(field: "dataclasses.Field[Any]") -> Any:
    return field.default_factory() if callable(field.default_factory) else field.default


def fields_of(problem: Any, brief: bool = False) -> dict[str, Any]:
    """Return a problem's fields. With ``brief``, a large class omits those at their default."""
    found = {}
    # Leave out `output`, where set_output keeps the result file: it is no part of the problem.
    fields = [
        field
        for field in dataclasses.fields(type(problem))
        if field.init and (field.name != "output" or field.default not in (None, ""))
    ]
    in_full = not brief or len(fields) <= _MOST_SHOWN
    for field in fields:
        value = getattr(problem, field.name)
        if (in_full and field.repr) or value != default_of(field):
            found[field.name] = _plain(value, brief)
    return found


def portable(value: Any, roots: Roots) -> tuple[str, bool]:
    """Return a value's JSON with the checkouts' folders cut out, and whether it had any."""
    text = whole = json.dumps(value)
    for root in roots:
        text = text.replace(json.dumps(root)[1:-1], "")
    return text, text != whole


def _plain(value: Any, brief: bool) -> Any:
    if isinstance(value, tuple):
        return [_plain(item, brief) for item in value]
    return fields_of(value, brief) if dataclasses.is_dataclass(value) else to_json(value)
