"""A YAML file as a tree of text that remembers its lines.

Scalars stay as typed, because YAML's own guesses turn ``no`` into false, ``3.10`` into 3.1 and
``0123456`` into 42798. What a scalar means is decided later, by the field that it fills.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from benchgate.errors import InputError

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 32
MAX_VALUES = 50_000
MAX_VALUE_LENGTH = 32_000
MAX_CHARACTERS = 4 * MAX_BYTES


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class _Anchor:
    node: Node
    values: int
    characters: int
    height: int


def read_document(path: Path, shown_as: str) -> Node:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{shown_as}: cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{shown_as}: a suite file may hold at most 1 MiB; split it")
    try:
        events = yaml.parse(io.BytesIO(data), Loader=yaml.CSafeLoader)
        documents = list(_Composer(events, shown_as).documents())
    except yaml.MarkedYAMLError as error:
        raise InputError(_describe(error, shown_as)) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise InputError(f"{shown_as}:{line}: {error.reason}; save it as UTF-8 text") from None
    if len(documents) > 1:
        raise documents[1].error('a second YAML document; remove the "---" before it')
    return documents[0] if documents else Node("", f"{shown_as}:1")


def _describe(error: yaml.MarkedYAMLError, shown_as: str) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    context = ""
    if error.context and error.context_mark:
        context = f" ({error.context} from line {error.context_mark.line + 1})"
    return (
        f"{shown_as}:{line}: not valid YAML: {error.problem}{context}; "
        'indent with spaces, and quote text that holds ": ", brackets or braces'
    )


class _Composer:
    """Builds nodes from the parser's events, counting each alias at its expanded size."""

    def __init__(self, events: Iterator[yaml.Event], shown_as: str) -> None:
        self._events = events
        self._shown_as = shown_as
        self._anchors: dict[str, _Anchor] = {}
        self._values = 0
        self._characters = 0
        self._deepest = 0

    def documents(self) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and not (node := self._node(event, 1)).is_null:
                yield node

    def _node(self, event: yaml.NodeEvent, depth: int) -> Node:
        assert event.start_mark is not None
        here = Node("", f"{self._shown_as}:{event.start_mark.line + 1}")
        if isinstance(event, yaml.AliasEvent):
            anchor = self._anchors.get(event.anchor or "")
            if anchor is None:
                raise here.error(f'"*{event.anchor}" names no complete anchor above; quote text')
            self._count(here, anchor.values, anchor.characters, depth + anchor.height)
            return replace(anchor.node, where=here.where)

        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = depth
        node = self._content(event, here, depth)
        if event.anchor:
            self._anchors[event.anchor] = _Anchor(
                node, self._values - values, self._characters - characters, self._deepest - depth
            )
        self._deepest = max(self._deepest, deepest)
        return node

    def _content(self, event: yaml.NodeEvent, here: Node, depth: int) -> Node:
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise here.error(f'the tag "{event.tag}" is not supported; remove it or quote the text')
        if isinstance(event, yaml.ScalarEvent):
            if len(event.value) > MAX_VALUE_LENGTH:
                raise here.error(f"a value may hold at most {MAX_VALUE_LENGTH:,} characters")
            self._count(here, 1, len(event.value), depth)
            return Node(event.value, here.where, quoted=bool(event.style or event.tag))
        self._count(here, 1, 0, depth)
        children = []
        while isinstance(child := next(self._events), yaml.NodeEvent):
            children.append(self._node(child, depth + 1))
        is_list = isinstance(event, yaml.SequenceStartEvent)
        return Node(children if is_list else _pair_up(children), here.where)

    def _count(self, here: Node, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise here.error(f"nested more than {MAX_DEPTH} levels deep; flatten it")
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            raise here.error(
                f"more than {MAX_VALUES:,} values or 4 MiB of text with aliases expanded; "
                "split the suite"
            )


def _pair_up(children: list[Node]) -> dict[str, Node]:
    pairs: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise key.error("a key must be text; quote text that starts with a brace or bracket")
        if key.value in pairs:
            first = pairs[key.value].where
            raise key.error(f'repeated key "{key.value}", first at {first}; keep one')
        pairs[key.value] = replace(value, where=key.where)
    if merged := pairs.pop("<<", None):
        for source in merged.value if isinstance(merged.value, list) else [merged]:
            if not isinstance(source.value, dict):
                raise source.error('"<<" merges mappings only')
            pairs |= {name: node for name, node in source.value.items() if name not in pairs}
    return pairs
