"""Messages for a word that is not one of those on offer."""

import difflib
from collections.abc import Collection


def unknown(what: str, word: str, choices: Collection[str]) -> str:
    if close := difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0.6):
        return f'unknown {what} "{word}"; did you mean "{close[0]}"?'
    return f'unknown {what} "{word}"; choose from: {", ".join(choices) or "(none)"}'
