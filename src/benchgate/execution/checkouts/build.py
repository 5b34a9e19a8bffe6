"""Running a suite's build command in a checkout.

The command runs under a guard process (this module, as a script). The guard ends everything that
the build started once the build exits or its own standard input closes, which also happens when
benchgate is killed. A stray compiler would disturb the timings and write into the next checkout.
"""

import json
import select
import shlex
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchgate.errors import InfrastructureError
from benchgate.execution.workspace import logs
from benchgate.harness import processes

_TAIL_LINES = 30
_POLL_SECONDS = 0.02


def run_build(
    argv: Sequence[str], checkout: Path, env: Mapping[str, str], log: Path, timeout: float
) -> None:
    """Run ``argv`` in ``checkout`` with exactly ``env``, writing its output to ``log``."""
    request = json.dumps({"argv": list(argv), "cwd": str(checkout), "env": dict(env)})
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_bytes(b"")
        with (
            logs.bounded(log),
            log.open("ab") as output,
            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                start_new_session=True,
                text=True,
            ) as guard,
        ):
            failure = _supervise(guard, request, timeout)
    except OSError as error:
        raise InfrastructureError(f"cannot start the build in {checkout}: {error}") from error
    if failure:
        tail = "\n".join(logs.last_lines(log)[-_TAIL_LINES:])
        raise InfrastructureError(
            f"the build `{shlex.join(argv)}` {failure}; its log is {log}\n{tail}".rstrip()
        )


def _supervise(guard: "subprocess.Popen[str]", request: str, timeout: float) -> str:
    assert guard.stdin is not None
    assert guard.stdout is not None
    try:
        print(request, file=guard.stdin, flush=True)
        if not select.select([guard.stdout], [], [], timeout)[0]:
            return f"did not finish in {timeout:g} s"
        failure: str = guard.stdout.read()
    finally:
        guard.stdin.close()
        guard.wait()
    return failure or ("was interrupted" if guard.returncode else "")


def _guard() -> str:
    """Run the requested build; say how it failed, or nothing."""
    request = json.loads(sys.stdin.readline())
    processes.adopt_orphans()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        build = subprocess.Popen(
            request["argv"],
            cwd=request["cwd"],
            env=request["env"],
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            start_new_session=True,
            preexec_fn=processes.die_first_without_memory,
        )
    except OSError as error:
        return f"could not start: {error.filename}: {error.strerror}"
    try:
        while (status := build.poll()) is None:
            if select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
                return "was interrupted"
    finally:
        processes.signal_group(build.pid, signal.SIGKILL)
        processes.kill_orphans()
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}" if status else ""


if __name__ == "__main__":
    sys.stdout.write(_guard())
