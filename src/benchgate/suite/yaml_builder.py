"""Builds dicts, lists and text from YAML, within limits, and remembers the line of each item.

Every scalar stays text, because PyYAML's guesses turn ``no`` into false, ``3.10`` into 3.1 and
``0123456`` into 42798. Values are built from the parser's events, so a file is refused as soon as
it passes a limit. libyaml's own builder recurses in C, where a deep file would crash the process.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from benchgate.records.limits import MAX_DEPTH, MIB

TEXT_TAG = "tag:yaml.org,2002:str"
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep; simplify or split it"


class Unquoted(str):
    """A scalar that was written without quotes, so it may mean a number, a boolean or null."""


class YamlList(list[Any]):
    def __init__(self) -> None:
        self.lines: list[int] = []


class YamlDict(dict[str, Any]):
    def __init__(self) -> None:
        self.lines: dict[str, int] = {}


class RefusedError(ValueError):
    """The file parses as YAML, but has something that is not allowed."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


@dataclass
class Builder:
    """Reads one file. By default it passes over tags, and the last of a repeated key wins."""

    most_values: int
    most_characters: int
    """In both limits, an alias counts as all that it stands for."""
    check: Callable[[Any], None] = lambda event: None
    """Is given the parser's event for each scalar and collection, and may raise RefusedError."""
    check_repeat: Callable[[YamlDict, str, Any, int], None] = lambda *repeat: None
    """Is given a mapping, and the key, value and line that would replace one of its items."""

    def documents(self, data: bytes) -> Iterator[tuple[Any, int]]:
        """Yield each document's value and first line."""
        self._events = yaml.parse(data, yaml.CBaseLoader)
        self._values = self._characters = 0
        # Each anchor's value, and its size in levels, values and characters.
        self._anchors: dict[str | None, tuple[Any, int, int, int]] = {}
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                yield self._build(event, depth=0)[0], line_of(event)

    def _build(self, event: Any, depth: int) -> tuple[Any, int]:
        """Return the value that starts with this event, and how many levels it has."""
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                problem = f'"*{event.anchor}" names no anchor above; quote text'
                raise RefusedError(line_of(event), problem)
            value, levels, values, characters = self._anchors[event.anchor]
            self._count(event, depth + levels, values, characters)
            return value, levels
        values, characters = self._values, self._characters
        self._count(event, depth + 1, 1, len(getattr(event, "value", "")))
        self.check(event)
        if isinstance(event, yaml.ScalarEvent):
            is_text = event.tag == TEXT_TAG or (event.style and event.tag in (None, "!"))
            value, levels = event.value if is_text else Unquoted(event.value), 1
        else:
            # Until the collection ends, count an alias of it as too deep: it would hold itself.
            self._anchors[event.anchor] = None, MAX_DEPTH, 0, 0
            items, levels = self._items(depth + 1)
            value = items if isinstance(event, yaml.SequenceStartEvent) else self._pair_up(items)
        size = levels, self._values - values, self._characters - characters
        self._anchors[event.anchor] = value, *size
        return value, levels

    def _items(self, depth: int) -> tuple[YamlList, int]:
        """Read to the end of a collection. Return its items, and how many levels it has."""
        items, deepest = YamlList(), 0
        while isinstance(event := next(self._events), yaml.NodeEvent):
            item, levels = self._build(event, depth)
            items.lines.append(line_of(event))
            items.append(item)
            deepest = max(deepest, levels)
        return items, deepest + 1

    def _pair_up(self, items: YamlList) -> YamlDict:
        """Make a mapping of alternating keys and values, and add what its ``<<`` key merges in."""
        mapping = YamlDict()
        for index in range(0, len(items), 2):
            key, value, line = items[index], items[index + 1], items.lines[index]
            if not isinstance(key, str):
                advice = "quote text that starts with a brace or bracket"
                raise RefusedError(line, f"a key must be text; {advice}")
            if key in mapping:
                self.check_repeat(mapping, key, value, line)
            mapping[str(key)], mapping.lines[key] = value, line
        merged = mapping.pop("<<", [])
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, YamlDict):
                raise RefusedError(mapping.lines["<<"], '"<<" merges mappings only')
            for key in source:
                if key not in mapping:
                    mapping[key], mapping.lines[key] = source[key], source.lines[key]
        return mapping

    def _count(self, event: yaml.Event, depth: int, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if depth > MAX_DEPTH:
            raise RefusedError(line_of(event), TOO_DEEP)
        if self._values > self.most_values or self._characters > self.most_characters:
            raise RefusedError(
                line_of(event),
                f"more than {self.most_values:,} values or {self.most_characters // MIB} MiB "
                "of text with aliases expanded; simplify or split it",
            )


def line_of(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
