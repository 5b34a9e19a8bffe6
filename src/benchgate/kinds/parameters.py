"""Parameter values as JSON that is the same in every process."""

import contextlib
import dataclasses
import enum
import inspect
import math
import numbers
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from types import ModuleType
from typing import Any

from benchgate.errors import InputError
from benchgate.records.case import canonical_json
from benchgate.records.limits import MAX_DEPTH

NOT_PLAIN = object()

_LONGEST_PLAIN = 120
_TORCH_CONSTANTS = ("dtype", "device", "layout", "memory_format")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_ADVICE = "list names in params, and look the objects up in the function"


def to_json(value: Any, depth: int = 0) -> Any:
    """Return the form of a value that ids and reports use. The benchmark gets the value itself."""
    if depth > MAX_DEPTH:
        raise InputError(f"a parameter's value is nested more than {MAX_DEPTH} deep; {_ADVICE}")
    if isinstance(value, enum.Enum):
        return value.name or str(value)  # An empty Flag has no name.
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return to_json(value.tolist(), depth + 1)
    # Convert a subclass, such as torch's version, to its base: it would print unlike its JSON.
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, list | tuple):
        return [to_json(item, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((to_json(item, depth + 1) for item in value), key=repr)
    if isinstance(value, Mapping):
        return {_lasting(str(key)): to_json(item, depth + 1) for key, item in value.items()}
    return _lasting(getattr(value, "__name__", None) or _with_sorted_sets(value))


def plain(value: Any) -> Any:
    """Return a value's JSON form if it is short and alike in every process, or else ``NOT_PLAIN``.

    Other harnesses take any object as a parameter, such as a tensor or a lambda.
    """
    if isinstance(value, list | tuple | Mapping):
        parts = [*value.values()] if isinstance(value, Mapping) else value
        is_plain = len(parts) <= _LONGEST_PLAIN and all(map(_is_simple, _leaves(parts)))
    else:
        is_plain = _is_simple(value)
    with contextlib.suppress(InputError):
        if is_plain and len(canonical_json(found := to_json(value))) <= _LONGEST_PLAIN:
            return found
    return NOT_PLAIN


def _leaves(values: Iterable[Any], depth: int = 3) -> Iterator[Any]:
    for value in values:
        yield from (
            _leaves(value, depth - 1) if depth and isinstance(value, list | tuple) else [value]
        )


def _is_simple(value: Any) -> bool:
    if isinstance(value, str):
        return not value.startswith("/")  # A path may lead into one side's checkout.
    if value is None or isinstance(value, numbers.Real | enum.Enum):
        return True
    if type(value).__module__ == "torch" and type(value).__name__ in _TORCH_CONSTANTS:
        return True
    return (inspect.isroutine(value) or inspect.isclass(value)) and value.__name__.isidentifier()


def _with_sorted_sets(value: Any) -> str:
    """Return an object's text with its sets sorted, as their order varies with the hash seed."""
    text = str(value)
    for each in _sets_in(value, MAX_DEPTH, set()) if "{" in text else ():
        items = [*map(repr, each)]
        if not all(isinstance(item, int | float) for item in each):  # Numbers ignore the seed.
            text = text.replace(f"{{{', '.join(items)}}}", f"{{{', '.join(sorted(items))}}}")
    return text


def _sets_in(value: Any, levels: int, seen: set[int]) -> Iterator[Set[Any]]:
    if not levels or id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, set | frozenset):
        yield value
    parts: Iterable[Any] = ()
    if isinstance(value, list | tuple | Mapping):
        parts = value.values() if isinstance(value, Mapping) else value
    elif dataclasses.is_dataclass(value):
        parts = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    elif not callable(value) and not isinstance(value, ModuleType):
        parts = getattr(value, "__dict__", {}).values()
    for part in parts:
        yield from _sets_in(part, levels - 1, seen)


def _lasting(name: str) -> str:
    """Return the name, or refuse it if it holds a memory address, which differs in each process."""
    if _ADDRESS.search(name):
        raise InputError(f"the parameter value {name} has no lasting name; {_ADVICE}")
    return name


def named_values(parameter: str, values: Iterable[Any]) -> list[tuple[Any, Any]]:
    """Pair each distinct value with its JSON form, refusing two that would share an id."""
    seen: dict[str, tuple[Any, Any]] = {}
    for value in values:
        name = to_json(value)
        _, first = seen.setdefault(canonical_json(name), (name, value))
        if first is not value and not _is_repeat(first, value):
            raise InputError(
                f"two values of the parameter {parameter!r} are both called {name!r}; {_ADVICE}"
            )
    return list(seen.values())


def _is_repeat(first: Any, value: Any) -> bool:
    """Return whether two values that print alike are equal. Large tensors, for one, may not be."""
    if isinstance(first, list | tuple) and type(first) is type(value):
        return all(map(_is_repeat, first, value))
    if isinstance(first, Mapping) and type(first) is type(value):
        return first.keys() == value.keys() and all(_is_repeat(first[k], value[k]) for k in first)
    return first is value or (type(first) is type(value) and (first == value) is True)
