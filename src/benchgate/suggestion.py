"""The message for a word that is not one of those on offer."""

import difflib
from collections.abc import Collection

_MOST_LISTED = 30


def unknown(what: str, word: str, choices: Collection[str]) -> str:
    spelled = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(word.lower(), spelled, n=1):
        return f'unknown {what} "{word}"; did you mean "{spelled[close[0]]}"?'
    listed = ", ".join(list(choices)[:_MOST_LISTED]) or "(none)"
    more = f", and {len(choices) - _MOST_LISTED:,} more" if len(choices) > _MOST_LISTED else ""
    return f'unknown {what} "{word}"; choose from: {listed}{more}'
