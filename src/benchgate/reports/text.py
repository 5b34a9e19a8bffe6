"""Users' text, made fit to show."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from benchgate.records.case import Case

# Control codes drive terminals, direction marks reorder the text around them,
# and a lone surrogate cannot be encoded.
_UNSHOWABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]",
)


def visible(text: str) -> str:
    """The text with its lines kept and its control codes spelled out."""
    return _UNSHOWABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return re.sub(r"[\n\t][\n\t ]*", " ", visible(text).strip())


def shortened(text: str, limit: int) -> str:
    """Cuts the middle, since a traceback says what went wrong at its end."""
    if len(text) <= limit:
        return text
    start = limit // 2
    return f"{text[:start]}…{text[len(text) - (limit - start - 1) :]}"


def listed(names: Sequence[str], limit: int = 10) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def case_names(cases: Iterable[Case]) -> dict[str, str]:
    """By id: the label, with as much more as it takes to tell two cases apart."""
    distinct = {case.id: case for case in cases}.values()
    labels = Counter(case.label for case in distinct)
    tokens = Counter(case.token for case in distinct)
    threaded = Counter((case.token, case.threads) for case in distinct)

    def name(case: Case) -> str:
        if labels[case.label] == 1:
            return case.label
        if tokens[case.token] == 1:
            return case.token
        if threaded[case.token, case.threads] == 1:
            return f"{case.token} threads={case.threads}"
        return f"{case.token} {case.id}"

    return {case.id: one_line(name(case)) for case in distinct}
