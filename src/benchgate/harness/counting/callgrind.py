"""Counting inside a process that callgrind runs, and the command that starts one."""

import ctypes
import functools
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
from pathlib import Path

from benchgate.harness import cache
from benchgate.harness.counting.calls import BlockCounter, UncountableError
from benchgate.harness.counting.dump import read_dump
from benchgate.harness.workload import Count

SOURCE = "callgrind"

_LIBRARY = "BENCHGATE_CALLGRIND_LIBRARY"
_FOLDER = "BENCHGATE_CALLGRIND_FOLDER"
_INSTALL = "install valgrind and a C compiler, as with `apt install valgrind gcc`"


def command(folder: str) -> list[str]:
    """Return valgrind's command line. It instruments nothing until armed, so imports stay quick."""
    return [
        _valgrind(),
        "--command-line-only=yes",  # Ignore any .valgrindrc, which could change the counts.
        "--tool=callgrind",
        "--quiet",
        "--vgdb=no",
        "--instr-atstart=no",
        "--collect-atstart=no",
        "--separate-recs=1",
        f"--callgrind-out-file={folder.replace('%', '%%')}/%p",
    ]


def variables(folder: str) -> dict[str, str]:
    """Return the environment variables that a process under callgrind needs."""
    # Build into the cache, or into ``folder`` for a script that runs by itself and has none.
    destination = cache.cache_folder("callgrind") if cache.VARIABLE in os.environ else Path(folder)
    return {
        _LIBRARY: str(_build_requests(destination)),
        _FOLDER: folder,
        # Turn off -march=native. The compiler runs natively, and would emit AVX-512, which valgrind
        # lacks.
        "TORCHINDUCTOR_CPP_MARCH": "",
    }


def is_running() -> bool:
    """Return whether this very process runs under callgrind.

    The variable alone cannot tell: a program that a counted one starts inherits it.
    """
    return _LIBRARY in os.environ and bool(_requests().running())


class CallgrindCounter(BlockCounter):
    source = SOURCE

    def __init__(self) -> None:
        self._folder = Path(os.environ[_FOLDER])
        self._toggle = _requests().toggle
        self._armed = self._counting = False

    def arm(self) -> None:
        if not self._armed:
            _requests().instrument()
            self._armed = True

    def start(self) -> None:
        # Refuse a second start. Callgrind has only a toggle, and would count all but the work.
        if self._counting or not self._armed:
            raise RuntimeError("the counter must be armed and stopped before it starts")
        self._counting = True
        self._toggle()

    def stop(self) -> None:
        if self._counting:
            self._toggle()
            self._counting = False

    def take(self, calls: int = 1) -> Count:
        _requests().dump()
        (path,) = self._folder.glob(f"{os.getpid()}.*")
        own, allocator = read_dump(path.read_text(encoding="utf-8", errors="replace"))
        path.unlink()
        total = sum(own.values())
        if calls == 1:
            return Count(total, allocator, dict(own))
        return Count(total / calls, allocator / calls, {f: n / calls for f, n in own.items()})


@functools.cache
def _requests() -> ctypes.CDLL:
    # PyDLL keeps the GIL, so that no other thread gets a turn at the edges of a count.
    return ctypes.PyDLL(os.environ[_LIBRARY])


def _valgrind() -> str:
    if found := shutil.which("valgrind"):
        return found
    raise UncountableError(f"there are no hardware counters and no valgrind; {_INSTALL}")


def _build_requests(destination: Path) -> Path:
    """Compile requests.c, through which we control callgrind, and return the library's path."""
    # Also look beside valgrind for its headers, where conda and home builds keep them.
    headers = Path(_valgrind()).resolve().parent.parent / "include"
    source = Path(__file__).with_name("requests.c")
    digest = hashlib.sha256(source.read_bytes()).hexdigest()[:16]
    library = destination / f"{digest}-{platform.machine()}.so"
    if library.exists():
        library.touch()  # Mark it as used, or it would be pruned.
        return library
    draft = library.with_suffix(f".{os.getpid()}")
    compiler = shlex.split(os.environ.get("CC") or "cc")
    options = ["-shared", "-fPIC", "-O2", "-idirafter", str(headers)]
    try:
        subprocess.run(
            [*compiler, *options, source, "-o", draft], capture_output=True, text=True, check=True
        )
    except OSError:
        raise UncountableError(f"callgrind needs the compiler {compiler[0]}; {_INSTALL}") from None
    except subprocess.CalledProcessError as error:
        first = error.stderr.strip().partition("\n")[0]
        raise UncountableError(
            f"valgrind/callgrind.h did not compile ({first}); install valgrind's headers, "
            "which some systems keep in valgrind-devel"
        ) from None
    return draft.replace(library)
