import subprocess
import sys
import time

import psutil
import pytest

from benchgate.errors import InfrastructureError
from benchgate.execution.checkouts import copies
from benchgate.records.suite import Suite

DAEMON = "setsid sleep 60 & echo $! > pid.new; mv pid.new pid"
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs setsid and a subreaper")


@pytest.fixture
def build(tmp_path):
    def build(*argv, timeout=30):
        suite = Suite("s", tmp_path / "suite.yaml", (), build=argv, env={"GIVEN": "yes"})
        copies.build(suite, tmp_path, sys.executable, tmp_path / "logs/build.log", timeout)
        return (tmp_path / "logs/build.log").read_text()

    return build


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_build_runs_in_the_checkout_with_only_its_variables(build, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "leak")
    assert build("sh", "-c", "pwd; echo $GIVEN$SECRET >&2") == f"{tmp_path}\nyes\n"


def test_arguments_meet_no_shell(build):
    assert build("echo", "$GIVEN;", "*") == "$GIVEN; *\n"


def test_a_failure_shows_the_end_of_the_log(build):
    with pytest.raises(InfrastructureError, match=r"(?s)status 3.*build.log\n9971\n.*10000$"):
        build("sh", "-c", "seq 10000; exit 3")


@pytest.mark.parametrize(
    ("argv", "message"),
    [(["./absent"], "could not start: ./absent"), (["sh", "-c", "kill -9 $$"], "signal 9")],
)
def test_a_build_that_is_missing_or_killed_fails(build, argv, message):
    with pytest.raises(InfrastructureError, match=message):
        build(*argv)


def test_a_build_that_hangs_is_stopped(build):
    with pytest.raises(InfrastructureError, match=r"did not finish in 0\.5 s"):
        build("sleep", "600", timeout=0.5)


@needs_linux
def test_a_daemon_does_not_outlive_the_build(build, tmp_path):
    build("sh", "-c", f"{DAEMON}; sleep 0.1")
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


@needs_linux
def test_a_build_does_not_outlive_a_killed_run(tmp_path):
    script = (
        "import pathlib, sys; from benchgate.execution.checkouts.copies import Suite, build;"
        f"suite = Suite('s', pathlib.Path(), (), build=('sh', '-c', '{DAEMON}; wait'));"
        "build(suite, pathlib.Path(), sys.executable, pathlib.Path('log'))"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as run:
        wait_until((tmp_path / "pid").exists)
        run.kill()
    wait_until(lambda: not psutil.pid_exists(int((tmp_path / "pid").read_text())))
