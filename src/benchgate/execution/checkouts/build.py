"""Running a suite's build command in a checkout."""

import contextlib
import shlex
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchgate.errors import InfrastructureError
from benchgate.execution.launcher import Launcher
from benchgate.execution.workspace import logs

_TAIL_LINES = 30


def run_build(
    argv: Sequence[str], checkout: Path, env: Mapping[str, str], log: Path, timeout: float
) -> None:
    """Run ``argv`` in ``checkout`` with exactly ``env``, writing its output to ``log``.

    Nothing that it starts outlives it: a stray compiler would disturb the timings.
    """
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_bytes(b"")
        with logs.bounded(log), contextlib.closing(Launcher()) as launcher:
            ended = launcher.run(argv, str(checkout), dict(env), str(log), timeout)
    except OSError as error:
        raise InfrastructureError(f"cannot start the build in {checkout}: {error}") from error
    if ended.error:
        failure = f"could not start: {ended.error}"
    elif ended.code is None:
        failure = f"did not finish in {timeout:g} s"
    elif ended.code < 0:
        failure = f"was killed by signal {-ended.code} ({signal.strsignal(-ended.code)})"
    elif ended.code:
        failure = f"exited with status {ended.code}"
    else:
        return
    tail = "\n".join(logs.last_lines(log)[-_TAIL_LINES:])
    raise InfrastructureError(
        f"the build `{shlex.join(argv)}` {failure}; its log is {log}\n{tail}".rstrip()
    )
