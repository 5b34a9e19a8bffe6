"""The validators that read one YAML scalar as text, a number, a switch or a path.

Pydantic's own conversions are too lenient: they take ``010`` for 10, and ``1e999`` for infinity.
"""

import math
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from benchgate.errors import InputError, unknown
from benchgate.records.limits import MAX_TIMEOUT
from benchgate.suite.yaml_builder import Unquoted

SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,99})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_LOSES_DIGITS = re.compile(r"[-+]?[0-9]*\.([0-9]+0)?|\+?[0-9]+|-[0-9]+|(?=.{7})[0-9]+[eE][0-9]+")
"""Versions (``3.10``) and commits (``695e0514``), which a float would not print back."""


class BadValueError(ValueError):
    """An error whose message is shown after the key's name, as in "must be a whole number"."""


def is_blank(value: Any) -> bool:
    return isinstance(value, Unquoted) and not value


def is_null(value: Any) -> bool:
    return isinstance(value, Unquoted) and value in ("", "~", "null", "Null", "NULL")


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise BadValueError("must be text; quote text that holds brackets, braces or colons")
    if is_blank(value):
        raise BadValueError('has no value; give one, or write "" for empty text')
    return str(value)


def integer(value: Any) -> int:
    if not (isinstance(value, str) and _INTEGER.fullmatch(value)):
        raise BadValueError(f"must be a whole number with no leading zero{found(value)}")
    return int(value)


def number(value: Any) -> float:
    if not (isinstance(value, str) and _is_number(value)):
        raise BadValueError(f"must be a number such as 30 or 0.5{found(value)}")
    return float(value)


def switch(value: Any) -> bool:
    if not (isinstance(value, str) and value.lower() in SWITCHES):
        raise BadValueError(f"must be true or false{found(value)}")
    return SWITCHES[value.lower()]


def choice(value: Any, what: str, choices: Collection[str]) -> str:
    """Return the choice that a word spells, in upper or lower case."""
    word = text(value)
    for each in choices:
        if each.lower() == word.lower():
            return each
    raise ValueError(unknown(what, word, choices))


def existing_path(path: str, info: ValidationInfo) -> Path:
    """Return a path if it exists in the suite's folder, which is the validation's context."""
    try:
        Path(str(info.context), path).stat()
    except OSError as error:
        raise BadValueError(
            f'"{path}": {error.strerror}; paths are relative to the suite, in {info.context}'
        ) from None
    return Path(path)


def untyped(value: Any) -> Any:
    """Read a value of any type: only what is plainly a number, a boolean or null becomes one."""
    if isinstance(value, list):
        return [untyped(item) for item in value]
    if isinstance(value, dict):
        return {key: untyped(item) for key, item in value.items()}
    if not isinstance(value, Unquoted):
        return value
    if is_null(value):
        return None
    if value.lower() in ("true", "false"):
        return SWITCHES[value.lower()]
    if _INTEGER.fullmatch(value):
        return int(value)
    return float(value) if _is_number(value) and not _LOSES_DIGITS.fullmatch(value) else str(value)


def _is_number(word: str) -> bool:
    """Say whether a word is a decimal that a float can hold, unlike ``1e999`` and ``1e-999``."""
    if not (match := _DECIMAL.fullmatch(word)):
        return False
    return math.isfinite(float(word)) if float(word) else not match[1].strip("0.")


def found(value: Any) -> str:
    """Return the end of a message that quotes a scalar, or nothing for any other value."""
    return f', not "{value[:60]}"' if isinstance(value, str) and value else ""


def require(
    is_right: Callable[[Any], object], message: str, error: type[ValueError] = BadValueError
) -> AfterValidator:
    """Return a validator that refuses a wrong value with this message; ``{}`` is the value."""

    def check(value: Any) -> Any:
        if not is_right(value):
            raise error(message.format(value))
        return value

    return AfterValidator(check)


def then(convert: Callable[[Any], Any]) -> AfterValidator:
    """Return a validator that calls ``convert``, and has pydantic locate its InputError."""

    def call(value: Any) -> Any:
        try:
            return convert(value)
        except InputError as error:
            raise ValueError(str(error)) from None

    return AfterValidator(call)


def _check_seconds(value: Any) -> Any:
    if not (isinstance(value, str) and _is_number(value)):
        raise BadValueError(f"must be a number, in seconds, such as 30 or 0.5{found(value)}")
    return value


Seconds = Annotated[float, BeforeValidator(_check_seconds)]
Timeout = Annotated[
    Seconds,
    require(lambda s: 0 < s <= MAX_TIMEOUT, f"must be over 0 and at most {MAX_TIMEOUT:,} seconds"),
]
