"""The top-level keys of a suite file, as types that pydantic validates."""

import posixpath
import re
import shlex
import unicodedata
from typing import Annotated, Any, TypedDict

from pydantic import AfterValidator, BeforeValidator

from benchgate.records.limits import MAX_COUNT, MAX_TIMEOUT
from benchgate.records.suite import Target
from benchgate.suite.values import BadValueError, Seconds, Timeout, number, require, text

_TARGET_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_VARIABLE_OR_PREFIX = re.compile(rf"{_VARIABLE.pattern}\*?")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>`\n]+|\$[\w({]")
_OPERATORS = {"&&", "||", "|", ";", "&", ">", ">>", "<", "2>&1"}


def _one_line(typed: str) -> str:
    """Return a name in Unicode's composed form, so "é" keeps its history however it was saved."""
    name = unicodedata.normalize("NFC", typed.strip())
    if not name or any(unicodedata.category(letter) == "Cc" for letter in name):
        raise BadValueError("must be one line of text")
    return name


def _fraction(typed: str) -> float:
    amount = number(typed.removesuffix("%").rstrip())
    if amount / 100 <= 0:
        raise BadValueError("must be over 0, as in 0.02 or 2%")
    if typed.endswith("%"):
        return amount / 100
    if amount >= 1:
        raise BadValueError(
            f'is a fraction, so {typed} means {amount:.0%}; write "{typed}%" or {amount / 100:g}'
        )
    return amount


def _split_words(value: Any) -> Any:
    """Let a list of words be written without brackets: ``a``, ``a, b`` or ``a b``."""
    return text(value).replace(",", " ").split() if isinstance(value, str) else value


def _inside_checkout(typed: str) -> str:
    """Refuse a folder outside the checkout. Both sides would share it, which hides any change."""
    path = posixpath.normpath(typed)
    if path.split("/")[0] in ("", "..", "~"):
        raise ValueError(f'"{path}" leaves the checkout; give it relative to the root')
    return path


def _list_of_one(value: Any) -> Any:
    return [value] if isinstance(value, str) and "," not in value else value


def _arguments(command: str | list[str]) -> tuple[str, ...]:
    """Split a command into its arguments. Refuse one that would need a shell."""
    if isinstance(command, list):
        argv, syntax = command, [word for word in command if word in _OPERATORS]
    else:
        command = command.strip().replace("\\\n", "")
        try:
            argv = shlex.split(command)
        except ValueError as error:
            raise BadValueError(f"has {str(error).lower()}; balance the quotes") from None
        syntax = _SHELL_SYNTAX.findall(_QUOTED.sub("", command))
    if argv and re.match(r"\w+=", argv[0]):
        raise BadValueError("runs without a shell; set variables under env")
    if syntax:
        raise BadValueError(
            f"runs without a shell, so {syntax[0]!r} has no meaning; "
            'put the steps in a script, or write [sh, -c, "..."]'
        )
    return tuple(argv)


_WORDS = BeforeValidator(_split_words)
_Name = Annotated[str, AfterValidator(_one_line)]
_Count = Annotated[
    int, require(lambda n: 1 <= n <= MAX_COUNT, f"must be from 1 to {MAX_COUNT:,}, not {{}}")
]
_Threshold = Annotated[str, AfterValidator(_fraction)]
_Module = Annotated[
    str, require(str.isidentifier, 'takes top-level names as `import` spells them, not "{}"')
]
_Variable = Annotated[
    str,
    require(_VARIABLE.fullmatch, '"{}" is not a variable\'s name; write NAME: value', ValueError),
]
_Inherited = Annotated[
    str,
    require(_VARIABLE_OR_PREFIX.fullmatch, "takes a NAME or a PREFIX*; values belong under env"),
]
_PathsInCheckout = Annotated[
    tuple[Annotated[str, AfterValidator(_inside_checkout)], ...], BeforeValidator(_list_of_one)
]
_TARGET_RULE = 'a target\'s name is up to 64 letters, digits, "-", "_" or ".", not "{}"'


class _Target(TypedDict, total=False):
    labels: Annotated[tuple[_Name, ...], _WORDS]
    shards: _Count


class Placement(TypedDict, total=False):
    """The keys that a deployment reads before it has the rest of the checkout."""

    name: _Name
    targets: dict[
        Annotated[str, require(_TARGET_NAME.fullmatch, _TARGET_RULE, ValueError)],
        Annotated[_Target | None, AfterValidator(lambda keys: Target(**(keys or {})))],
    ]


class SuiteKeys(Placement, total=False):
    """Each key but ``benchmarks`` fills the field of that name in a ``Suite``."""

    benchmarks: list[Any]
    rounds: _Count
    timeout: Timeout
    threshold: _Threshold
    count_threshold: _Threshold
    budget: Annotated[
        Seconds,
        require(lambda s: 0 <= s <= MAX_TIMEOUT, f"must be from 0 to {MAX_TIMEOUT:,} seconds"),
    ]
    spawn: bool
    preload: Annotated[tuple[_Module, ...], _WORDS]
    gated_metrics: Annotated[
        tuple[str, ...],
        _WORDS,
        require(bool, "is empty, so nothing could fail the gate; name a metric"),
        AfterValidator(lambda names: tuple(dict.fromkeys(names))),
    ]
    require_compared: bool
    env: dict[_Variable, str]
    pass_env: Annotated[tuple[_Inherited, ...], _WORDS]
    import_paths: _PathsInCheckout
    data: _PathsInCheckout
    build: Annotated[str | list[str], AfterValidator(_arguments)]
    expectations: str
