"""The blocks of ``GroupedVariants``: one statement a line, under labels."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from benchgate.kinds.grouped.labels import Label

_RESERVED = ("SETUP", "GLOBAL_SETUP")


@dataclass(frozen=True)
class Block:
    setup: str
    global_setup: str
    sections: dict[str, list[str]]
    """Each label's lines. Blank ones stay, as the two languages are paired by position."""

    @classmethod
    def parse(cls, text: str, comment: str) -> "Block":
        """Take dedented text."""
        sections: dict[str, list[str]] = {}
        label = ""
        for line in text.strip().split("\n"):
            if opening := re.fullmatch(f"{comment} @(.+)", line.strip()):
                reserved = opening[1].upper().replace(" ", "_")
                label = reserved if reserved in _RESERVED else opening[1]
            else:
                is_comment = line.lstrip().startswith(comment)
                sections.setdefault(label, []).append("" if is_comment else line.rstrip())
        setup, global_setup = ("\n".join(sections.pop(name, ())) for name in _RESERVED)
        return cls(setup, global_setup, sections)


def pair_lines(python: Block, cpp: Block) -> Iterator[tuple[Label, str, str]]:
    for label in python.sections | cpp.sections:
        sides = python.sections.get(label, ()), cpp.sections.get(label, ())
        pairs = [pair for pair in itertools.zip_longest(*sides, fillvalue="") if any(pair)]
        for index, (left, right) in enumerate(pairs):
            yield (label,) if len(pairs) == 1 else (label, f"Case: {index:2}"), left, right
