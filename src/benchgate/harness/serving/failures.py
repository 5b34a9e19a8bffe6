"""Turning an exception, or a program's last words, into the reason why a case gave no result."""

import os
import re
import sys
import traceback
from pathlib import Path

from benchgate.disk import DISK_FULL_ERRNOS
from benchgate.errors import InputError
from benchgate.harness.imports import WrongCopyError
from benchgate.harness.side_code import Code
from benchgate.records.reasons import Reason

_MOST_CHARACTERS = 1000
_HERE = str(Path(__file__).parents[2])
# The words of Python, torch, CUDA, HIP, their libraries, C++ and the C library.
_OUT_OF_MEMORY = re.compile(
    r"MemoryError(?![\w'])|out of memory|can(not|'t) allocate memory"
    r"|bad_alloc\b|_ALLOC(ATION)?_FAILED",
    re.IGNORECASE,
)


def shortage_in(message: str) -> Reason | None:
    """Return the code for what another program's message says that the machine ran out of.

    Native code and other processes report this only in words, so here it becomes a code.
    """
    if _OUT_OF_MEMORY.search(message):
        return Reason.OUT_OF_MEMORY
    first_line = message.strip().partition("\n")[0]
    if any(os.strerror(number) in first_line for number in DISK_FULL_ERRNOS):
        return Reason.DISK_FULL
    return None


def describe(error: BaseException) -> str:
    """Return the error's first line, and the innermost place in the user's own code."""
    text, code = str(error).strip()[: _MOST_CHARACTERS + 1], code_for(error)
    if not isinstance(error, InputError):
        text = f"{type(error).__name__}: {text}"
    if code is Reason.OUT_OF_MEMORY:
        text = code(what=text)
    text = shorten(text.partition("\n")[0].rstrip().removesuffix(":"))
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith((_HERE, "<", sys.prefix, sys.base_prefix)):
            if type(error) is AssertionError and not error.args:
                text += f": {shorten(frame.line or '')}"
            text += f" ({shorten(Path(frame.filename).name)}:{frame.lineno})"
            break
    return code.tag(text) if code else text


def missing_data_advice(error: BaseException, code: Code) -> str:
    """Return what to add to a reason, if a checkout lacks a file that only the user's tree has."""
    if not (isinstance(error, FileNotFoundError) and error.filename and code.foreign):
        return ""
    *checkouts, tree = code.root, *code.foreign
    path = Path(code.root, str(error.filename))
    for name in (path.relative_to(root) for root in checkouts if path.is_relative_to(root)):
        if Path(tree, name).exists() and not any(Path(root, name).exists() for root in checkouts):
            return "; git ignores that file, so list it or its folder under the suite's data"
    return ""


def shorten(text: str) -> str:
    """Cut text to fit a report, and escape lone surrogates, which JSON and Parquet cannot hold."""
    if len(text) > _MOST_CHARACTERS:
        text = text[: _MOST_CHARACTERS - 1] + "…"
    return text.encode(errors="backslashreplace").decode()


def code_for(error: BaseException) -> Reason | None:
    """Return the code of an exception that the engine treats specially, or else None."""
    if isinstance(error, WrongCopyError):
        return Reason.WRONG_CODE
    if isinstance(error, MemoryError):
        return Reason.OUT_OF_MEMORY
    code = shortage_in(str(error))
    # Our own refusals may quote a user's text, but are never raised for lack of memory.
    return None if isinstance(error, InputError) and code is Reason.OUT_OF_MEMORY else code
