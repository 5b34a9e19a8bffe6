"""The top-level keys of a suite file, other than its benchmarks."""

import posixpath
import re
import shlex
import unicodedata
from collections.abc import Callable
from typing import Any

from benchgate.records.limits import MAX_COUNT, MAX_TIMEOUT
from benchgate.records.suite import Target
from benchgate.suite import values
from benchgate.suite.document import Node

_WORD = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>`\n]+|\$[\w({]")
_OPERATORS = {"&&", "||", "|", ";", "&", ">", ">>", "<", "2>&1"}


def _name(node: Node, field: str) -> str:
    # A history is kept by the suite's name, and an editor may save "é" in either of two ways.
    name = unicodedata.normalize("NFC", values.text(node, field).strip())
    if not name or any(unicodedata.category(letter) == "Cc" for letter in name):
        raise node.error(f"{field} must be one line of text")
    return name


def _count(node: Node, field: str) -> int:
    count = values.integer(node, field)
    if not 1 <= count <= MAX_COUNT:
        raise node.error(f"{field} must be from 1 to {MAX_COUNT:,}, not {count}")
    return count


def _seconds(node: Node, field: str) -> float:
    seconds = values.number(node, f"{field}, in seconds,")
    if not 0 < seconds <= MAX_TIMEOUT:
        raise node.error(f"{field} must be over 0 and at most {MAX_TIMEOUT:,} seconds")
    return seconds


def _budget(node: Node, field: str) -> float:
    return 0.0 if values.number(node, f"{field}, in seconds,") == 0 else _seconds(node, field)


def _threshold(node: Node, field: str) -> float:
    typed = values.text(node, field)
    amount = values.number(Node(typed.removesuffix("%").rstrip(), node.where), field)
    if amount / 100 <= 0:
        raise node.error(f"{field} must be over 0, as in 0.02 or 2%")
    if typed.endswith("%"):
        return amount / 100
    if amount >= 1:
        raise node.error(
            f"{field} is a fraction, so {typed} means {amount:.0%}; "
            f'write "{typed}%" or {amount / 100:g}'
        )
    return amount


def _words(node: Node, field: str) -> list[Node]:
    """For words, which hold no space or comma: ``a``, ``a, b`` and ``a b`` need no brackets."""
    if isinstance(node.value, str):
        words = values.text(node, field).replace(",", " ").split()
        return [Node(word, node.where) for word in words]
    return values.items(node, field)


def _gated_metrics(node: Node, field: str) -> tuple[str, ...]:
    names = [values.text(item, field) for item in _words(node, field)]
    if not names:
        raise node.error(f"{field} is empty, so nothing could fail the gate; name a metric")
    return tuple(dict.fromkeys(names))


def _env(node: Node, field: str) -> dict[str, str]:
    variables = values.pairs(node, field)
    for name, child in variables.items():
        if not _VARIABLE.fullmatch(name):
            raise child.error(f'"{name}" is not a variable\'s name; write NAME: value')
    return {name: values.text(child, name) for name, child in variables.items()}


def _pass_env(node: Node, field: str) -> tuple[str, ...]:
    patterns = []
    for item in _words(node, field):
        patterns.append(values.text(item, field))
        if not _VARIABLE.fullmatch(patterns[-1].removesuffix("*")):
            raise item.error(f"{field} takes a NAME or a PREFIX*; values belong under env")
    return tuple(patterns)


def _preload(node: Node, field: str) -> tuple[str, ...]:
    names = tuple(values.text(item, field) for item in _words(node, field))
    for name in names:
        if not name.isidentifier():
            raise node.error(f'{field} takes top-level names as `import` spells them, not "{name}"')
    return names


def _import_paths(node: Node, field: str) -> tuple[str, ...]:
    paths = []
    is_one = isinstance(node.value, str) and "," not in node.value
    for item in [node] if is_one else values.items(node, field):
        path = posixpath.normpath(values.text(item, field))
        # A folder outside the checkout is the same for both sides, which would hide any change.
        if path.split("/")[0] in ("", "..", "~"):
            raise item.error(f'"{path}" leaves the checkout; give it relative to the root')
        paths.append(path)
    return tuple(paths)


def _build(node: Node, field: str) -> tuple[str, ...]:
    if isinstance(node.value, list):
        argv = [values.text(item, field) for item in node.value]
        syntax = [word for word in argv if word in _OPERATORS]
    else:
        command = values.text(node, field).strip().replace("\\\n", "")
        try:
            argv = shlex.split(command)
        except ValueError as error:
            raise node.error(f"{field}: {str(error).lower()}; balance the quotes") from None
        syntax = _SHELL_SYNTAX.findall(_QUOTED.sub("", command))
    if argv and re.match(r"\w+=", argv[0]):
        raise node.error(f"{field} runs without a shell; set variables under env")
    if syntax:
        raise node.error(
            f"{field} runs without a shell, so {syntax[0]!r} has no meaning; "
            'put the steps in a script, or write [sh, -c, "..."]'
        )
    return tuple(argv)


def _targets(node: Node, field: str) -> dict[str, Target]:
    targets = {}
    for name, child in values.pairs(node, field).items():
        if not _WORD.fullmatch(name):
            raise child.error(
                f'a target\'s name is up to 64 letters, digits, "-", "_" or ".", not "{name}"'
            )
        given = {} if child.is_null else values.pairs(child, name, _TARGET_SETTINGS)
        targets[name] = Target(
            **{key: _TARGET_SETTINGS[key](value, key) for key, value in given.items()}
        )
    return targets


def _labels(node: Node, field: str) -> tuple[str, ...]:
    return tuple(_name(item, field) for item in _words(node, field))


_TARGET_SETTINGS: dict[str, Callable[[Node, str], Any]] = {"labels": _labels, "shards": _count}

SETTINGS: dict[str, Callable[[Node, str], Any]] = {
    "name": _name,
    "targets": _targets,
    "rounds": _count,
    "timeout": _seconds,
    "threshold": _threshold,
    "count_threshold": _threshold,
    "budget": _budget,
    "spawn": values.switch,
    "preload": _preload,
    "gated_metrics": _gated_metrics,
    "env": _env,
    "pass_env": _pass_env,
    "import_paths": _import_paths,
    "build": _build,
    "expectations": values.text,
}
"""How to read each field of a Suite."""
