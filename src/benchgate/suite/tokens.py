"""Finding the cases that a token, such as ``ops::softmax(n=128)``, names."""

import ast
import functools
import json
import re
from collections.abc import Sequence
from typing import Any

from benchgate.records.case import Case

_BEFORE_ARGUMENT = re.compile(r",(?=[^,=]*=)")


def cases_for_token(cases: Sequence[Case], token: str) -> list[Case]:
    # Names and groups may hold any text, so a token as printed is tried before any parsing.
    # A kind that builds a case from a token lists that token in the case's spec.
    exact = [case for case in cases if token in (case.token, *case.spec.get("tokens", ()))]
    return exact or [case for case in cases if _names(token.strip(), case)]


def _names(token: str, case: Case) -> bool:
    calls = [token]
    if token.startswith(case.group):
        rest = token.removeprefix(case.group).lstrip()
        if rest.startswith("::"):
            calls.append(rest.removeprefix("::").lstrip())
    return any(
        call == case.label
        or (
            call.startswith(case.name)
            and _arguments(call.removeprefix(case.name).strip()) == _canonical(case.params)
        )
        for call in calls
    )


def _canonical(value: Any) -> str:
    """JSON equates tuples with lists, and tells 1, 1.0 and True apart, as a case's id does."""
    return json.dumps(value, sort_keys=True)


@functools.lru_cache(maxsize=256)
def _arguments(text: str) -> str | None:
    """The canonical form of ``(name=value, ...)``, or None if the text is not that."""
    if not (text.startswith("(") and text.endswith(")")):
        return None
    params: dict[str, Any] = {}
    pending = ""
    # Split here, not by Python's grammar: a parameter may be called "block-size" or "class".
    for piece in _BEFORE_ARGUMENT.split(text[1:-1].strip().removesuffix(",")):
        pending = f"{pending},{piece}" if pending else piece
        name, _, source = pending.partition("=")
        try:
            value = _literal(source)
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            continue  # The comma may lie inside a string.
        if name.strip() in params:
            return None
        params[name.strip()], pending = value, ""
    return None if pending else _canonical(params)


def _literal(source: str) -> Any:
    value = ast.literal_eval(_NonFinite().visit(ast.parse(source.strip(), mode="eval")))
    _canonical(value)  # Raises for sets, bytes and the like, which no case holds.
    return value


class _NonFinite(ast.NodeTransformer):
    """``repr`` prints these floats as bare names."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(float(node.id)) if node.id in ("inf", "nan") else node
