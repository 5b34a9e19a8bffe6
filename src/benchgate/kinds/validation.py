"""The checks that several kinds make of their options."""

from benchgate.errors import InputError
from benchgate.records.limits import MAX_THREADS


def refuse_empty(options: object, *keys: str) -> None:
    """Refuse an empty list or name, which would measure nothing and pass. None is allowed."""
    for key in keys:
        given = getattr(options, key)
        if given is not None and not (given and all(given)):
            raise InputError(f"{key} is empty, or has an empty name; give it a value")


def check_threads(count: object, key: str = "threads") -> None:
    if type(count) is not int or not 1 <= count <= MAX_THREADS:
        raise InputError(f"{key} must be a whole number from 1 to {MAX_THREADS}, not {count!r}")
