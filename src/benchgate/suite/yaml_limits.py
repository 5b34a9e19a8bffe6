"""Limits on a YAML stream, held before anything is built from it.

libyaml's composer recurses in C, where a deep file would crash the run, and a few lines of aliases
can stand for gigabytes.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import yaml


@dataclass(frozen=True)
class Size:
    depth: int
    values: int
    characters: int


class TooLargeError(ValueError):
    def __init__(self, problem: str, event: yaml.Event) -> None:
        super().__init__(problem)
        self.line = event.start_mark.line + 1 if event.start_mark else 1


def within(limit: Size, events: Iterable[yaml.Event]) -> Iterator[yaml.Event]:
    """Pass the parser's events on, counting each alias at the size of what it stands for."""
    anchors: dict[str | None, Size] = {}
    opened: list[tuple[str | None, Size]] = []
    """Each open collection's anchor, and the counts before it began."""
    deepest = values = characters = 0
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            height = deepest - len(opened)
            anchors[anchor] = Size(height, values - before.values, characters - before.characters)
            deepest = max(deepest, before.depth)
        elif isinstance(event, yaml.CollectionStartEvent):
            # Until it ends, an alias of it would make it hold itself.
            anchors[event.anchor] = Size(limit.depth, 0, 0)
            opened.append((event.anchor, Size(deepest, values, characters)))
            deepest, values = len(opened), values + 1
        elif isinstance(event, yaml.ScalarEvent):
            if event.anchor:
                anchors[event.anchor] = Size(1, 1, len(event.value))
            deepest, values = max(deepest, len(opened) + 1), values + 1
            characters += len(event.value)
        elif isinstance(event, yaml.AliasEvent) and (size := anchors.get(event.anchor)):
            deepest, values = max(deepest, len(opened) + size.depth), values + size.values
            characters += size.characters
        if deepest > limit.depth:
            raise TooLargeError(f"nested more than {limit.depth} levels deep", event)
        if values > limit.values or characters > limit.characters:
            raise TooLargeError(
                f"more than {limit.values:,} values or {limit.characters >> 20} MiB of text "
                "with aliases expanded",
                event,
            )
        yield event
