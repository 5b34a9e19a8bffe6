"""Finding the cases that a token, such as ``ops::softmax(n=128)``, names."""

import ast
import functools
import re
import warnings
from collections.abc import Sequence
from typing import Any

from benchgate.records.case import Case, canonical_json

_ARGUMENT = re.compile(
    r"""(?: '(?:\\.|[^'\\])*+'? | "(?:\\.|[^"\\])*+"? | [^,] | ,(?![^,='"]*+=) )++""", re.VERBOSE
)
"""One argument: the text up to the next comma that is outside quotes and before a ``name=``.

Python's own parser would refuse a parameter that is called "block-size" or "class".
"""


def cases_for_token(cases: Sequence[Case], token: str) -> list[Case]:
    # Try the token as `list` prints it before parsing, as names and groups may hold any text.
    for typed in (token, token.strip()):
        if found := [case for case in cases if typed in (case.token, *case.made_from)]:
            return found
    return [case for case in cases if _means(token.strip(), case)]


def _means(token: str, case: Case) -> bool:
    """Return whether a token names this case, however it is spaced, quoted or ordered.

    The token may leave out the case's group.
    """
    calls, group = [token], case.group.strip()
    if token.startswith(group) and (rest := token[len(group) :].lstrip()).startswith("::"):
        calls.append(rest[2:].lstrip())
    return any(
        call == case.label or _arguments(call[len(case.name) :]) == canonical_json(case.params)
        for call in calls
        if call.startswith(case.name)
    )


@functools.lru_cache(maxsize=256)
def _arguments(text: str) -> str:
    """Return ``(name=value, ...)`` as canonical JSON, or "" if the text is not of that form."""
    if not ((text := text.strip()).startswith("(") and text.endswith(")")):
        return ""
    params: dict[str, Any] = {}
    try:
        for argument in _ARGUMENT.findall(text[1:-1].strip().removesuffix(",")):
            name, _, source = argument.partition("=")
            if name.strip() in params:
                return ""
            params[name.strip()] = _literal(source)
        return canonical_json(params)  # Raises for sets, bytes and the like, which no case holds.
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        return ""


def _literal(source: str) -> Any:
    with warnings.catch_warnings(action="ignore"):  # Such as for the "\d" of 'C:\data'.
        return ast.literal_eval(_NonFinite().visit(ast.parse(source.strip(), mode="eval")))


class _NonFinite(ast.NodeTransformer):
    """Turns the names ``inf`` and ``nan``, as ``repr`` prints them, into floats."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(float(node.id)) if node.id in ("inf", "nan") else node
