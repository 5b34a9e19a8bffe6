"""Turns a standard-library type into a pydantic validator for YAML whose scalars are still text.

Suites, settings and the options of kinds are all declared with plain types. A kind has no choice,
as the interpreter under test imports it without pydantic.
"""

import dataclasses
import functools
import operator
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Union, get_args, get_origin

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, TypeAdapter
from typing_extensions import TypedDict  # Before Python 3.12, pydantic refuses typing's.

from benchgate.errors import unknown
from benchgate.suite import values
from benchgate.suite.yaml_builder import Unquoted

_READERS = {str: values.text, int: values.integer, float: values.number, bool: values.switch}


class UnknownKeyError(ValueError):
    def __init__(self, key: str, known: Collection[str]) -> None:
        super().__init__(unknown("key", key, known))
        self.key = key


@functools.cache
def validator_for(
    record: type, is_unset: Callable[[Any], bool], ignored: tuple[str, ...] = ()
) -> TypeAdapter[Any]:
    """Return the validator of a dataclass or a TypedDict.

    A key keeps its default if ``is_unset`` is true of its value. ``ignored`` keys may be present.
    """
    return TypeAdapter(_record(record, is_unset, ignored))


def _for_yaml(annotation: Any, key: str) -> Any:
    """Return the annotation with a reader of text attached to each scalar type in it."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return Annotated[_for_yaml(arguments[0], key), *arguments[1:]]
    if origin in (Union, UnionType):
        return _union(arguments, key)
    if origin is Literal and all(isinstance(word, str) for word in arguments):
        return Annotated[str, BeforeValidator(lambda word: values.choice(word, key, arguments))]
    if dataclasses.is_dataclass(annotation) or typing.is_typeddict(annotation):
        return _record(annotation, is_unset=lambda value: False)
    if arguments and _shape(annotation) is not str:
        typed = origin[tuple(each if each is ... else _for_yaml(each, key) for each in arguments)]
        return Annotated[typed, Field(fail_fast=True)] if origin in (list, tuple) else typed
    if annotation is Path:
        return Annotated[_for_yaml(str, key), AfterValidator(values.existing_path)]
    return Annotated[annotation, BeforeValidator(_READERS.get(annotation, values.untyped))]


def _record(record: Any, is_unset: Callable[[Any], bool], ignored: tuple[str, ...] = ()) -> Any:
    hints = typing.get_type_hints(record, include_extras=True)
    if dataclasses.is_dataclass(record):
        fields = [field for field in dataclasses.fields(record) if field.metadata.get("key", True)]
        required = {f.name: f.default is f.default_factory is dataclasses.MISSING for f in fields}
    else:
        required = {key: key in record.__required_keys__ for key in hints}
    types = {key: _for_yaml(hints[key], key) for key in required}
    keys = {key: types[key] if required[key] else NotRequired[types[key]] for key in types}

    def check_keys(given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in keys and key not in ignored:
                raise UnknownKeyError(key, dict.fromkeys([*ignored, *keys]))
        return {key: value for key, value in given.items() if not is_unset(value)}

    mapping = TypedDict("mapping", keys)  # type: ignore[misc]
    return Annotated[mapping, BeforeValidator(check_keys), values.then(lambda got: record(**got))]


def _union(members: tuple[Any, ...], key: str) -> Any:
    """Return a union that tries only one member for each value, so a fault gives one error."""
    # A tag becomes a step of an error's location. No key holds a NUL, so none is taken for one.
    tags = {member: f"\0{index}" for index, member in enumerate(members)}
    tagged = [Annotated[_for_yaml(member, key), Tag(tags[member])] for member in members]
    discriminator = Discriminator(lambda value: tags[_member_for(value, members)])
    return Annotated[functools.reduce(operator.or_, tagged), discriminator]


def _member_for(value: Any, members: tuple[Any, ...]) -> Any:
    """Return the member that a value is meant as: in ``bool | str``, ``no`` is a bool."""
    if NoneType in members and values.is_null(value):
        return NoneType
    others = [member for member in members if member is not NoneType]
    fitting = [member for member in others if isinstance(value, _shape(member))] or others[:1]
    if bool in fitting and isinstance(value, Unquoted) and value.lower() in values.SWITCHES:
        return bool
    if (plain := type(values.untyped(value))) in fitting:
        return plain
    if plain is int and float in fitting:
        return float
    # Prefer a member that takes words, and then the wider of the numbers.
    return min(fitting, key=lambda member: (member in (bool, int, float), member is not float))


def _shape(annotation: Any) -> type:
    """Return how YAML writes a value of this type: as a dict, a list or a str."""
    origin = get_origin(annotation) or annotation
    if origin is Annotated:
        return _shape(get_args(annotation)[0])
    if origin in (dict, Mapping) or dataclasses.is_dataclass(origin) or typing.is_typeddict(origin):
        return dict
    return list if origin in (list, tuple, set, frozenset, Sequence) else str
