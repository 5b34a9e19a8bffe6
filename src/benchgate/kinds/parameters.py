"""Parameter values as JSON that is the same in every process."""

import enum
import math
import re
from collections.abc import Mapping
from typing import Any

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def to_json(value: Any) -> Any:
    """Name a value for ids, tokens and reports. The benchmark still gets the value itself."""
    if isinstance(value, enum.Enum):
        return value.name
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return to_json(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(to_json, value), key=repr)
    if isinstance(value, Mapping):
        return {str(key): to_json(item) for key, item in value.items()}
    name = getattr(value, "__name__", None) or str(value)
    if _ADDRESS.search(name):
        raise ValueError(
            f"the parameter value {name} has no lasting name; list names in params, "
            "and look the object up in the function"
        )
    return name


def named_values(parameter: str, values: list[Any]) -> list[tuple[Any, Any]]:
    """Pair each distinct value with its JSON form, refusing two that would share an id."""
    seen: dict[str, tuple[Any, Any]] = {}
    for value in values:
        name = to_json(value)
        _, first = seen.setdefault(repr(name), (name, value))
        if not _is_repeat(first, value):
            raise ValueError(
                f"two values of the parameter {parameter!r} are both called {name!r}; "
                "list names in params, and look the objects up in the function"
            )
    return list(seen.values())


def _is_repeat(first: Any, value: Any) -> bool:
    """Printing alike is not enough: large tensors, and modules with other weights, do that too."""
    if isinstance(first, list | tuple) and type(first) is type(value):
        return all(map(_is_repeat, first, value))
    return first is value or (type(first) is type(value) and (first == value) is True)
