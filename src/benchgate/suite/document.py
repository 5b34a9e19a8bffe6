"""A YAML file as a tree of text that remembers its lines.

Scalars stay as typed, because YAML's own guesses turn ``no`` into false, ``3.10`` into 3.1 and
``0123456`` into 42798. What a scalar means is decided later, by the field that it fills.
"""

import functools
import io
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from benchgate.errors import InputError
from benchgate.records.limits import (
    MAX_DEPTH,
    MAX_SUITE_BYTES,
    MAX_SUITE_VALUES,
    MAX_VALUE_LENGTH,
)
from benchgate.suite.files import read_file
from benchgate.suite.yaml_limits import Size, TooLargeError, within

_LIMIT = Size(MAX_DEPTH, MAX_SUITE_VALUES, MAX_SUITE_BYTES)
_PASTED = {
    "\t": "indent with spaces, not tabs",
    "\xa0": "replace the no-break space on this line, or the one above, by a plain one",
    "```": "remove the lines of backticks",
}
"""Causes of a syntax error that the parser does not name."""


@dataclass(frozen=True, slots=True)
class Node:
    value: "str | list[Node] | dict[str, Node]"
    where: str
    """``file:line``; for the value of a key, the key's line."""
    quoted: bool = False

    @property
    def is_null(self) -> bool:
        return not self.quoted and self.value in ("", "~", "null", "Null", "NULL")

    def error(self, message: str) -> InputError:
        return InputError(f"{self.where}: {message}")


def read_document(path: Path, shown_as: str) -> Node:
    """Read a suite, or a deployment's settings."""
    return _only_document(read_file(path, shown_as, MAX_SUITE_BYTES), shown_as)


@functools.lru_cache(maxsize=4)
def _only_document(data: bytes, shown_as: str) -> Node:
    """Cached, as each stage reads the suite again, and a long one takes a second."""
    try:
        events = within(_LIMIT, yaml.parse(io.BytesIO(data), Loader=yaml.CSafeLoader))
        documents = list(itertools.islice(_Composer(events, shown_as).documents(), 2))
    except TooLargeError as error:
        raise InputError(f"{shown_as}:{error.line}: {error}; simplify or split it") from None
    except yaml.MarkedYAMLError as error:
        raise InputError(_describe(error, data, shown_as)) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise InputError(f"{shown_as}:{line}: {error.reason}; save it as UTF-8 text") from None
    if len(documents) > 1:
        raise documents[1].error('a second YAML document; remove the "---" before it')
    return documents[0] if documents else Node("", f"{shown_as}:1")


def _describe(error: yaml.MarkedYAMLError, data: bytes, shown_as: str) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    if "nesting depth" in str(error.problem):  # libyaml reads ahead, and meets its own limit first.
        return f"{shown_as}:{line}: nested more than {MAX_DEPTH} levels deep; simplify or split it"
    context = ""
    if error.context and error.context_mark:
        context = f" ({error.context} from line {error.context_mark.line + 1})"
    near = b"\n".join(data.splitlines()[max(0, line - 2) : line])
    advice = next(
        (advice for text, advice in _PASTED.items() if text.encode() in near),
        'check the indentation, and quote text that holds ": ", brackets or braces',
    )
    return f"{shown_as}:{line}: not valid YAML: {error.problem}{context}; {advice}"


class _Composer:
    """Builds nodes from the parser's events."""

    def __init__(self, events: Iterator[yaml.Event], shown_as: str) -> None:
        self._events = events
        self._shown_as = shown_as
        self._anchors: dict[str | None, Node] = {}

    def documents(self) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and not (node := self._node(event)).is_null:
                yield node

    def _node(self, event: yaml.NodeEvent) -> Node:
        assert event.start_mark is not None
        where = f"{self._shown_as}:{event.start_mark.line + 1}"
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise InputError(f'{where}: "*{event.anchor}" names no anchor above; quote text')
            return replace(self._anchors[event.anchor], where=where)
        self._anchors[event.anchor] = node = self._content(event, where)
        return node

    def _content(self, event: yaml.NodeEvent, where: str) -> Node:
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise InputError(
                f'{where}: the tag "{event.tag}" is not supported; remove it or quote the text'
            )
        if isinstance(event, yaml.ScalarEvent):
            if len(event.value) > MAX_VALUE_LENGTH:
                raise InputError(
                    f"{where}: a value may hold at most {MAX_VALUE_LENGTH:,} characters"
                )
            if "\0" in event.value:
                raise InputError(f"{where}: a value holds a NUL character; remove it")
            return Node(event.value, where, quoted=bool(event.style or event.tag))
        children = []
        while isinstance(child := next(self._events), yaml.NodeEvent):
            children.append(self._node(child))
        is_list = isinstance(event, yaml.SequenceStartEvent)
        return Node(children if is_list else _pair_up(children), where)


def _pair_up(children: list[Node]) -> dict[str, Node]:
    pairs: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise key.error("a key must be text; quote text that starts with a brace or bracket")
        if key.value in pairs:
            first = pairs[key.value].where
            raise key.error(f'repeated key "{key.value}", first at {first}; keep one')
        pairs[key.value] = Node(value.value, key.where, value.quoted)
    if merged := pairs.pop("<<", None):
        for source in merged.value if isinstance(merged.value, list) else [merged]:
            if not isinstance(source.value, dict):
                raise source.error('"<<" merges mappings only')
            pairs |= {name: node for name, node in source.value.items() if name not in pairs}
    return pairs
