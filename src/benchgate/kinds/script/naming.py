"""Names each of a script's timings, in a way that survives edits that move its line."""

import ast
import functools
import inspect
import sys
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FrameType
from typing import Any

from benchgate.kinds.parameters import NOT_PLAIN, plain
from benchgate.kinds.script.timers import Timing
from benchgate.records.case import canonical_json

Name = tuple[str, dict[str, Any]]
"""A case's name and parameters."""

_LONGEST = 100


class Names:
    def __init__(self, script: Path) -> None:
        self._script = str(script)
        self._uses: Counter[str] = Counter()
        self._taken: set[str] = set()

    def of_timing(self, timing: Timing) -> Name | None:
        """Return its name, or None if it repeats an earlier timing."""
        params = (
            dict(timing.labels) if timing.labels.keys() - {"env"} else self._site() | timing.labels
        )
        if timing.threads != 1:
            params["threads"] = timing.threads
        name = str(timing.label or _text(timing.subject))
        if timing.work:
            lines = [frame.f_lineno for frame in self._stack()]
            if (key := canonical_json([name, params, timing.work, lines])) in self._taken:
                return None
            self._taken.add(key)
        return self._distinct((name, params))

    def of_point(self, name: str, values: Mapping[str, Any]) -> Name:
        named = {key: plain(value) for key, value in values.items()}
        return self._distinct((name, {k: v for k, v in named.items() if v is not NOT_PLAIN}))

    def _distinct(self, name: Name) -> Name:
        """Number the second and later uses of a name."""
        self._uses[key := canonical_json(name)] += 1
        return name if self._uses[key] == 1 else (name[0], name[1] | {"nth": self._uses[key]})

    def _site(self) -> dict[str, Any]:
        """Return the script's loop variables and arguments, from its outermost frame inwards."""
        stack = self._stack()
        found = {key: plain(value) for frame in stack[::-1] for key, value in _variables(frame)}
        return {key: value for key, value in found.items() if value is not NOT_PLAIN}

    def _stack(self) -> list[FrameType]:
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        return [frame for frame in frames if frame.f_code.co_filename == self._script]


def _variables(frame: FrameType) -> Iterator[tuple[str, Any]]:
    code, values = frame.f_code, frame.f_locals
    for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
        if name in values and not (callable(values[name]) or _may_hold_timings(values[name])):
            yield name, values[name]
    for name in _loop_variables(code.co_filename, frame.f_lineno):
        if name in values and not name.startswith("_"):
            yield name, values[name]


def _may_hold_timings(value: object, depth: int = 3) -> bool:
    """Return whether it is a float, holds one, or is a list or dict that has yet to be filled."""
    if isinstance(value, list | dict) and not value:
        return True
    if depth and isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return any(_may_hold_timings(item, depth - 1) for item in items)
    return isinstance(value, float)


@functools.cache
def _loop_variables(file: str, line: int) -> list[str]:
    """Return the names that the loops and comprehensions around a line assign."""
    targets = []
    for node in ast.walk(_tree(file)):
        loops = [node] if isinstance(node, ast.For) else getattr(node, "generators", ())
        if loops and node.lineno <= line <= node.end_lineno:  # type: ignore[attr-defined]
            targets += [loop.target for loop in loops]
    return [
        each.id for target in targets for each in ast.walk(target) if isinstance(each, ast.Name)
    ]


@functools.cache
def _tree(file: str) -> ast.Module:
    try:
        return ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError):
        return ast.Module([], [])


def _text(subject: object) -> str:
    """Return a statement, a lambda's body, or another callable's name, on one short line."""
    while isinstance(subject, functools.partial):
        subject = subject.func
    text = subject if isinstance(subject, str) else getattr(subject, "__name__", None)
    if text == "<lambda>" and inspect.isfunction(subject):
        text = _body(subject.__code__)
    return " ".join(str(text or type(subject).__name__).split())[:_LONGEST]


def _body(code: Any) -> str:
    """Return the text of a lambda's body. Several on one line are told apart by their columns."""
    spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if d]
    bodies = [
        node.body
        for node in ast.walk(_tree(code.co_filename))
        if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno
    ]
    for body in bodies:
        if ((body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)) in spans:
            return ast.unparse(body)
    return ast.unparse(bodies[0]) if bodies else "lambda"
