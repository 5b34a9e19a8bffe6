"""Having the programs that a case starts run its own side's code."""

import functools
import os
import subprocess
from pathlib import Path
from typing import Any

from benchgate.harness.side_code import Code, own_copy, with_import_paths

isolated: set[str] = set()
"""Which of -I and -E the case has started Python with. Either makes it ignore PYTHONPATH."""


def redirect(code: Code) -> None:
    """Put the checkout on child interpreters' path, and turn paths into other copies to its own."""
    # Set it for programs alone: the case's own code still reads the value that the suite gave.
    os.putenv("PYTHONPATH", with_import_paths(code, os.environ)["PYTHONPATH"])
    if "PATH" in os.environ:
        folders = os.environ["PATH"].split(os.pathsep)
        os.environ["PATH"] = os.pathsep.join(_own(code, folder) for folder in folders)
    start: Any = subprocess.Popen.__init__

    @functools.wraps(start)
    def start_own(self: Any, args: Any, *more: Any, **options: Any) -> None:
        if isinstance(args, list | tuple):
            args = [_own(code, word) for word in args]
            if args and Path(os.fsdecode(args[0])).name.startswith("python"):
                isolated.update(word for word in args[1:3] if word in ("-I", "-E"))
        else:
            args = _own(code, args)
        if options.get("cwd"):
            options["cwd"] = _own(code, options["cwd"])
        env = options.get("env")
        options["env"] = with_import_paths(code, os.environ if env is None else env)
        start(self, args, *more, **options)

    subprocess.Popen.__init__ = start_own  # type: ignore[method-assign]


def _own(code: Code, word: Any) -> Any:
    """Return this side's counterpart of a path, if the word is a path and has one."""
    own = isinstance(word, str | os.PathLike) and own_copy(code, os.fsdecode(word))
    return own if own and os.path.exists(own) else word  # noqa: PTH110
