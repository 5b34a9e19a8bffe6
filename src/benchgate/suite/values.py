"""What a YAML node means, given the type of the field that it fills."""

import dataclasses
import math
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from benchgate.errors import unknown
from benchgate.suite.document import Node

_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,99})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_LOSES_DIGITS = re.compile(r"[-+]?[0-9]*\.([0-9]+0)?|\+?[0-9]+|-[0-9]+|(?=.{7})[0-9]+[eE][0-9]+")
"""Versions (``3.10``) and commits (``695e0514``), which a float would not print back."""
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def text(node: Node, field: str) -> str:
    if not isinstance(node.value, str):
        raise node.error(f"{field} must be text; quote text that holds brackets, braces or colons")
    if not node.value and not node.quoted:
        raise node.error(f'{field} has no value; give one, or write "" for empty text')
    return node.value


def integer(node: Node, field: str) -> int:
    if not isinstance(node.value, str) or not _INTEGER.fullmatch(node.value):
        raise node.error(f"{field} must be a whole number with no leading zero{_found(node)}")
    return int(node.value)


def number(node: Node, field: str) -> float:
    if not isinstance(node.value, str) or not _is_number(node.value):
        raise node.error(f"{field} must be a number such as 30 or 0.5{_found(node)}")
    return float(node.value)


def choice(node: Node, what: str, choices: Collection[str]) -> str:
    word = text(node, what)
    for each in choices:
        if each.lower() == word.lower():
            return each
    raise node.error(unknown(what, word, choices))


def items(node: Node, field: str) -> list[Node]:
    if not isinstance(node.value, list):
        raise node.error(f"{field} must be a list, as in [a, b]{_found(node)}")
    return node.value


def pairs(node: Node, field: str, keys: Collection[str] | None = None) -> dict[str, Node]:
    if not isinstance(node.value, dict):
        raise node.error(f"{field} must be a mapping, as in {{key: value}}{_found(node)}")
    for key, child in node.value.items():
        if keys is not None and key not in keys:
            raise child.error(unknown("key", key, keys))
    return node.value


def typed(node: Node, field: str, annotation: Any, folder: Path) -> Any:
    """Read a node as JSON values that suit ``annotation``; paths must exist under ``folder``."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, UnionType):
        return _either(node, field, arguments, folder)
    if origin is Literal and all(isinstance(word, str) for word in arguments):
        return choice(node, field, arguments)
    if dataclasses.is_dataclass(origin):
        hints = get_type_hints(origin)
        children = pairs(node, field, [each.name for each in dataclasses.fields(origin)])
        return {key: typed(child, key, hints[key], folder) for key, child in children.items()}
    if _shape(annotation) is dict:
        inner = arguments[1] if arguments else Any
        return {key: typed(child, key, inner, folder) for key, child in pairs(node, field).items()}
    if _shape(annotation) is list:
        inners = {each for each in arguments if each is not ...}
        inner = inners.pop() if len(inners) == 1 else Any
        return [typed(child, field, inner, folder) for child in items(node, field)]
    if origin is Path:
        return _existing_path(node, field, folder)
    if origin is bool:
        return switch(node, field)
    readers = {str: text, int: integer, float: number}
    return readers[origin](node, field) if origin in readers else _untyped(node)


def _either(node: Node, field: str, arms: tuple[Any, ...], folder: Path) -> Any:
    if NoneType in arms and node.is_null:
        return None
    arms = tuple(arm for arm in arms if arm is not NoneType)
    fitting = [arm for arm in arms if _shape(arm) is type(node.value)] or [arms[0]]
    if len(fitting) > 1 and isinstance(node.value, str):
        if bool in fitting and not node.quoted and node.value.lower() in _SWITCHES:
            return switch(node, field)
        value = _untyped(node)
        if type(value) in fitting:
            return value
        if type(value) is int and float in fitting:
            return float(value)
        fitting.sort(key=lambda arm: (arm in (bool, int, float), arm is not float))
    return typed(node, field, fitting[0], folder)


def _shape(annotation: Any) -> type:
    origin = get_origin(annotation) or annotation
    if origin in (dict, Mapping) or dataclasses.is_dataclass(origin):
        return dict
    return list if origin in (list, tuple, set, frozenset, Sequence) else str


def _untyped(node: Node) -> Any:
    """With no type to go by, only what is plainly a number, a boolean or null becomes one."""
    if isinstance(node.value, list):
        return [_untyped(child) for child in node.value]
    if isinstance(node.value, dict):
        return {key: _untyped(child) for key, child in node.value.items()}
    if node.quoted:
        return node.value
    if node.is_null:
        return None
    if node.value.lower() in ("true", "false"):
        return _SWITCHES[node.value.lower()]
    if _INTEGER.fullmatch(node.value):
        return int(node.value)
    if _is_number(node.value) and not _LOSES_DIGITS.fullmatch(node.value):
        return float(node.value)
    return node.value


def switch(node: Node, field: str) -> bool:
    if not isinstance(node.value, str) or node.value.lower() not in _SWITCHES:
        raise node.error(f"{field} must be true or false{_found(node)}")
    return _SWITCHES[node.value.lower()]


def _existing_path(node: Node, field: str, folder: Path) -> str:
    path = text(node, field)
    try:
        (folder / path).stat()
    except OSError as error:
        raise node.error(
            f'{field} "{path}": {error.strerror}; paths are relative to the suite, in {folder}'
        ) from None
    return path


def _is_number(word: str) -> bool:
    """What a float would turn into infinity or 0 is not one."""
    if not (match := _DECIMAL.fullmatch(word)):
        return False
    return math.isfinite(float(word)) if float(word) else not match[1].strip("0.")


def _found(node: Node) -> str:
    return f', not "{node.value[:60]}"' if isinstance(node.value, str) and node.value else ""
