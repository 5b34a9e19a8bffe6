"""Keeping each side's client, folder and libraries inside that side's checkout."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from benchgate.disk import home
from benchgate.harness.side_code import Code, is_within, own_copy

_IN_SCRIPT = re.compile(r"""(?<=")[^"]+(?=")|(?<=')[^']+(?=')|[^\s'";&|()=]+""")


def own_path(code: Code, path: str) -> str:
    """Return this side's counterpart of a path in the other checkout or in the user's tree."""
    ours = [str(home())]
    checkouts = [root for root in code.foreign if is_within(root, ours)]
    # Leave alone the rest of our own folder, which lies inside the user's tree.
    if is_within(os.path.normpath(path), ours) and not is_within(os.path.normpath(path), checkouts):
        return path
    return own_copy(replace(code, shared=[]), path) or path


def own_command(code: Code, argv: Sequence[str]) -> list[str]:
    """Return the command with its paths, also those after an ``=``, moved into this side."""
    arguments = (word.rpartition("=") for word in argv[1:])
    return [own_path(code, argv[0]), *(a + b + _if_there(code, c) for a, b, c in arguments)]


def own_variables(code: Code, variables: Mapping[str, str]) -> dict[str, str]:
    return {
        name: ":".join(_if_there(code, part) for part in value.split(":"))
        for name, value in variables.items()
    }


def find_program(word: str, folder: str, variables: Mapping[str, str]) -> str | None:
    """Return the file that would be run, with its links followed."""
    found = shutil.which(Path(folder, word) if "/" in word else word, path=variables.get("PATH"))
    return os.path.realpath(found) if found else None


def foreign_program(
    code: Code, argv: Sequence[str], folder: str, variables: Mapping[str, str]
) -> str | None:
    """Return a program of another checkout that the command would run, or None.

    It may be behind a link or PATH, after a wrapper, or inside ``sh -c``.
    """
    paths = [path for word in argv[1:] for path in (word, *_IN_SCRIPT.findall(word)) if "/" in path]
    programs = (find_program(word, folder, variables) for word in (argv[0], *paths))
    return next((each for each in programs if each and own_path(code, each) != each), None)


def own_files(code: Code, argv: Sequence[str], folder: str) -> list[str]:
    """Return the files of this side's checkout that a command names."""
    paths = (os.path.realpath(Path(folder, word.rpartition("=")[2])) for word in argv)
    # os.path answers False where Path raises, for an argument too long to be a name.
    return [p for p in paths if Path(p).is_relative_to(code.root) and os.path.isfile(p)]  # noqa: PTH113


def _if_there(code: Code, path: str) -> str:
    """Return this side's counterpart of a path if it exists: ignored data is in no checkout."""
    own = own_path(code, path)
    return own if own != path and os.path.exists(own) else path  # noqa: PTH110
