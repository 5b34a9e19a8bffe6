"""The statements in functions that a change added or edited, whatever it did to their layout."""

import ast
import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_BLOCKS = ("body", "orelse", "finalbody", "cases")
"""The fields that hold statements, except ``handlers``, which no benchmark is expected to run."""
_NO_WORK = (ast.Raise, ast.Pass, ast.Global, ast.Nonlocal, ast.Try, ast.Break, ast.Continue)


@dataclass(frozen=True)
class Statement:
    function: str
    lines: range
    """Its own lines, without those of the blocks inside it."""
    syntax: str


def changed_statements(base: Path, head: Path) -> list[Statement]:
    """Return head's statements that base lacks. A file that cannot be parsed has none."""
    before, after = _read(base), _read(head)
    old, new = ([(each.function, each.syntax) for each in side] for side in (before, after))
    edits = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [each for tag, _, _, start, end in edits if tag != "equal" for each in after[start:end]]


def _read(file: Path) -> list[Statement]:
    try:
        return list(_statements(ast.parse(file.read_bytes()), ""))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return []


def _statements(parent: ast.AST, function: str) -> Iterator[Statement]:
    for node in (node for block in _BLOCKS for node in getattr(parent, block, ())):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from _statements(node, node.name)
            continue
        inner = list(_statements(node, function))
        if function and isinstance(node, ast.stmt) and _does_work(node):
            first = next((each for name in _BLOCKS for each in getattr(node, name, ())), None)
            end = max(node.lineno + 1, getattr(first, "lineno", (node.end_lineno or 0) + 1))
            for block in _BLOCKS:
                vars(node).pop(block, None)
            yield Statement(function, range(node.lineno, end), ast.dump(node))
        yield from inner


def _does_work(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr | ast.AnnAssign):
        return node.value is not None and not isinstance(node.value, ast.Constant)
    return not isinstance(node, _NO_WORK)
