"""Finding the cases that a token, such as ``ops::softmax(n=128)``, names."""

import ast
import functools
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from benchgate.records.case import Case, canonical_json

# Not Python's grammar, as a parameter may be called "block-size" or "class".
_ARGUMENT = re.compile(
    r"""(?: '(?:\\.|[^'\\])*+'? | "(?:\\.|[^"\\])*+"? | [^,] | ,(?![^,='"]*+=) )++""", re.VERBOSE
)
"""Up to the next comma that is outside quotes and before a ``name=``."""


class TokenIndex:
    def __init__(self, cases: Sequence[Case]) -> None:
        self._cases = cases

    def find(self, token: str) -> list[Case]:
        # Names and groups may hold any text, so a token as printed is tried before any parsing.
        for typed in (token, token.strip()):
            if typed in self._by_token:
                return self._by_token[typed]
        return list(self._parsed(token.strip()))

    @functools.cached_property
    def _by_token(self) -> dict[str, list[Case]]:
        index = defaultdict(list)
        for case in self._cases:
            # A kind that builds a case from a token lists that token in the case's spec.
            for token in (case.token, *case.spec.get("tokens", ())):
                index[token].append(case)
        return index

    @functools.cached_property
    def _by_name(self) -> dict[tuple[str, str], dict[str, list[Case]]]:
        """By group and name, and then by label and by canonical parameters."""
        index: dict[tuple[str, str], dict[str, list[Case]]] = defaultdict(lambda: defaultdict(list))
        for case in self._cases:
            for key in (case.label, canonical_json(case.params)):
                index[case.group.strip(), case.name][key].append(case)
        return index

    def _parsed(self, token: str) -> Iterator[Case]:
        for (group, name), cases in self._by_name.items():
            calls = [token]
            if token.startswith(group) and (rest := token[len(group) :].lstrip())[:2] == "::":
                calls.append(rest[2:].lstrip())
            for call in calls:
                if call.startswith(name):
                    yield from cases.get(
                        call if call in cases else _arguments(call[len(name) :]), []
                    )


@functools.lru_cache(maxsize=256)
def _arguments(text: str) -> str:
    """The canonical form of ``(name=value, ...)``, or nothing if the text is not that."""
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
    """``repr`` prints these floats as bare names."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(float(node.id)) if node.id in ("inf", "nan") else node
