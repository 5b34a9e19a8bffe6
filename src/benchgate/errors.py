"""The errors that a user sees, their exit codes, and the message for a mistyped word."""

import difflib
from collections.abc import Collection
from enum import IntEnum

_MOST_LISTED = 30


class ExitCode(IntEnum):
    """A command exits with the highest that applies."""

    OK = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    CASE_FAILED = 3
    INFRASTRUCTURE = 4


class BenchgateError(Exception):
    """An error shown to the user as it is. It says what was wrong, where, and what to do."""

    exit_code: ExitCode


class InputError(BenchgateError):
    """Something that the user wrote or asked for cannot be used."""

    exit_code = ExitCode.BAD_INPUT


class InfrastructureError(BenchgateError):
    """A store, an endpoint, a checkout or a build failed; finished results are kept."""

    exit_code = ExitCode.INFRASTRUCTURE


def nearest(word: str, choices: Collection[str]) -> str:
    """Return a question that offers the choice most like the word, or "" if none is like it."""
    spelled = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), spelled, n=1)
    return f'did you mean "{spelled[close[0]]}"?' if close else ""


def unknown(what: str, word: str, choices: Collection[str]) -> str:
    """Return the message for a word that is not a choice: the nearest one, or else the list."""
    if question := nearest(word, choices):
        return f'unknown {what} "{word}"; {question}'
    listed = ", ".join(list(choices)[:_MOST_LISTED]) or "(none)"
    more = f", and {len(choices) - _MOST_LISTED:,} more" if len(choices) > _MOST_LISTED else ""
    return f'unknown {what} "{word}"; choose from: {listed}{more}'
