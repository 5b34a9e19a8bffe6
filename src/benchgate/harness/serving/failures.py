"""Saying in a line why a case gave no result."""

import re
import sys
import traceback
from pathlib import Path

from benchgate.errors import InputError

_MOST_CHARACTERS = 1000
_HERE = str(Path(__file__).parents[2])
# As Python, torch, CUDA, HIP, their libraries, C++ and the C library say it.
_OUT_OF_MEMORY = re.compile(
    r"MemoryError(?![\w'])|out of memory|can(not|'t) allocate memory"
    r"|bad_alloc\b|_ALLOC(ATION)?_FAILED",
    re.IGNORECASE,
)


def says_out_of_memory(text: str) -> bool:
    return bool(_OUT_OF_MEMORY.search(text))


def is_out_of_memory(error: BaseException) -> bool:
    return not isinstance(error, InputError) and (
        isinstance(error, MemoryError) or says_out_of_memory(str(error))
    )


def describe(error: BaseException) -> str:
    """Give the error's first line, and the innermost place in the user's own code."""
    text = str(error).strip()[: _MOST_CHARACTERS + 1]
    if not isinstance(error, InputError):
        text = f"{type(error).__name__}: {text}"
    if is_out_of_memory(error):
        text = f"ran out of memory: {text}"
    text = shorten(text.partition("\n")[0].rstrip().removesuffix(":"))
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith((_HERE, "<", sys.prefix, sys.base_prefix)):
            return f"{text} ({shorten(Path(frame.filename).name)}:{frame.lineno})"
    return text


def shorten(text: str) -> str:
    """A reason goes into every report, and neither JSON nor Parquet can hold a lone surrogate."""
    if len(text) > _MOST_CHARACTERS:
        text = text[: _MOST_CHARACTERS - 1] + "…"
    return text.encode(errors="backslashreplace").decode()
