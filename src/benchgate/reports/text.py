"""Makes users' text safe to show, and gives cases names that tell them apart."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from benchgate.records.case import Case
from benchgate.records.run import DEFAULT_TARGET, LOCAL_TARGET

_NAME_LIMIT = 300

_UNSHOWABLE = re.compile(
    # Control codes drive terminals, direction marks reorder the text around them,
    # and a lone surrogate cannot be encoded.
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
    # GitHub Actions obeys ::error:: at the start of a log's line, where wrapping can put any
    # word, and ##[error] anywhere in it.
    r"|:(?<!\S:)(?=:[A-Za-z])|#(?=#\[)"
)
_NAMINGS: tuple[Callable[[Case], str], ...] = (
    lambda case: case.label,
    lambda case: case.token,
    lambda case: f"{case.token} threads={case.threads}",
    lambda case: f"{case.token} {case.id}",
)


def visible(text: str) -> str:
    """Return the text with its control codes spelled out. Newlines and tabs stay."""
    return _UNSHOWABLE.sub(_spelled_out, text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return re.sub(r"[\n\t][\n\t ]*", " ", visible(text).strip())


def shortened(text: str, limit: int) -> str:
    """Shorten text to ``limit`` by cutting its middle: a traceback's end says what went wrong."""
    if len(text) <= limit:
        return text
    start = limit // 2
    return f"{text[:start]}…{text[len(text) - (limit - start - 1) :]}"


def listed(names: Sequence[str], limit: int = 10) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def command_line(words: Iterable[str]) -> str:
    """Join words into a shell command that a report can print unchanged, on one line."""
    return " ".join(map(_quoted, words))


def case_names(cases: Iterable[Case]) -> dict[str, str]:
    """Return a name for each case's id: its label, or something longer if two would be alike."""
    alike = {case.id: case for case in cases}
    names = dict.fromkeys(alike, "")
    for naming in _NAMINGS:
        tried = {key: shortened(one_line(naming(c)), _NAME_LIMIT) for key, c in alike.items()}
        names |= tried
        uses = Counter(tried.values())
        alike = {key: case for key, case in alike.items() if uses[tried[key]] > 1}
    return names


def _spelled_out(match: re.Match[str]) -> str:
    return rf"\x{ord(match[0]):02x}" if match[0] in ":#" else ascii(match[0])[1:-1]


def _quoted(word: str) -> str:
    if one_line(word) == word:
        return shlex.quote(word)
    escaped = re.sub(rb"[^\w ./-]", lambda byte: rb"\x%02x" % ord(byte[0]), os.fsencode(word))
    return f"$'{escaped.decode()}'"


def on_target(target: str, show: Callable[[str], str] = str) -> str:
    """Return `` on TARGET``, or nothing for the one target of a suite that names none."""
    return "" if target in (LOCAL_TARGET, DEFAULT_TARGET) else f" on {show(target)}"
