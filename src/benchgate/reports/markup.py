"""Markdown's building blocks: text that stays text, and sections that fit a size limit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from benchgate.reports.text import one_line, shortened
from benchgate.reports.units import counted

_TEXT_LIMIT = 500
_SYNTAX = re.compile(r"[\\`*_\[\]|~$]|^[-+=#]|(?<=\d)[.)](?= |$)")
# Mentions, references, emoji and links. GitHub finds even escaped ones, so they get a word joiner.
_AUTOMATIC = re.compile(r"@|#(?=\d)|\bGH-(?=\d)|:(?=\S)|www(?=\.)", re.IGNORECASE)
_WORD_JOINER = "\u2060"
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def prose(text: str) -> str:
    """Return text as one escaped line, from which GitHub makes no markup, mention or link."""
    line = _AUTOMATIC.sub(rf"\g<0>{_WORD_JOINER}", shortened(one_line(text), _TEXT_LIMIT))
    return _SYNTAX.sub(r"\\\g<0>", line).translate(_ENTITIES)


def code(text: str) -> str:
    return command(shortened(text, _TEXT_LIMIT))


def command(text: str) -> str:
    """Return text as a code span. Unlike ``code`` it never shortens, so it can be copied."""
    line = one_line(text) or " "
    fence = "`" * (1 + _most_backticks(line))
    return f"{fence} {line} {fence}" if "`" in line else f"{fence}{line}{fence}"


def block(text: str, language: str) -> str:
    fence = "`" * max(3, 1 + _most_backticks(text))
    return f"{fence}{language}\n{text}{fence}"


def code_cell(text: str) -> str:
    """Return a code span for a table. Its bars are escaped, or they would end the cell."""
    return code(text).replace("|", r"\|")


def table_row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def table_head(*titles: str, numbers: range) -> str:
    rules = ("--:" if column in numbers else ":--" for column in range(len(titles)))
    return f"{table_row(*titles)}\n{table_row(*rules)}"


@dataclass(frozen=True)
class Section:
    """A part of a document. One with no rows is left out."""

    opening: str
    rows: Sequence[str]
    closing: str = ""

    def folded(self, title: str) -> "Section":
        opening = f"<details><summary>{title}</summary>\n\n{self.opening}"
        return Section(opening, self.rows, f"{self.closing}\n\n</details>")

    def __str__(self) -> str:
        return "\n".join([self.opening, *self.rows]) + self.closing + "\n\n" if self.rows else ""


def document(heading: str, sections: Sequence[Section], limit: int | None, whole: str) -> str:
    """Join the sections, which come most important first, dropping rows past ``limit`` bytes.

    If any are dropped, a last line says so. It offers the command ``whole``, unless that is empty.
    """
    text = f"{heading}\n\n"
    everything = text + "".join(map(str, sections))
    if limit is None or _size(everything) <= limit:
        return everything
    rows = sum(len(section.rows) for section in sections)
    for section in sections:
        room = limit - _size(text + _omission(rows, whole) + section.opening + section.closing) - 2
        kept = 0
        for row in section.rows:
            room -= _size(row) + 1
            if room < 0:
                break
            kept += 1
        text += str(replace(section, rows=section.rows[:kept]))
        rows -= kept
        if kept < len(section.rows):
            break
    return text + _omission(rows, whole)


def _most_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _size(text: str) -> int:
    return len(text.encode())


def _omission(rows: int, whole: str) -> str:
    advice = f" {command(whole)} gives them all." if whole else ""
    return (
        f"_Left out to fit the size limit: {counted(rows, 'row')}, the least important.{advice}_\n"
    )
