import contextlib
import os
import subprocess
import sys
import time

import psutil
import pytest

from benchgate.execution.launcher import Launcher

# The child leaves the client's process group.
STRAY = "setsid sleep 300 & echo $$ $! > draft; mv draft pids; "


def survivors(folder):
    return [pid for pid in (folder / "pids").read_text().split() if psutil.pid_exists(int(pid))]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(("rest", "timeout", "code"), [("exit 7", 60, 7), ("sleep 300", 1, None)])
def test_no_process_outlives_its_problem(tmp_path, rest, timeout, code):
    argv = ["sh", "-c", STRAY + rest]
    with contextlib.closing(Launcher()) as launcher:
        ended = launcher.run(argv, str(tmp_path), dict(os.environ), os.devnull, timeout)
    assert ended.code == code
    assert not survivors(tmp_path)


def test_no_process_outlives_a_killed_supervisor(tmp_path):
    script = (
        "import os, sys; from benchgate.execution.launcher import Launcher; "
        "Launcher().run(['sh', '-c', sys.argv[1]], '.', dict(os.environ), os.devnull, 300)"
    )
    with subprocess.Popen([sys.executable, "-c", script, STRAY + "wait"], cwd=tmp_path) as process:
        try:
            wait_until((tmp_path / "pids").exists)
        finally:
            process.kill()
    wait_until(lambda: not survivors(tmp_path))
