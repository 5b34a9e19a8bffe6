"""A limit on the size of files stands in for a full disk, and /dev/full for a full file."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

import benchgate
from benchgate.cli.output import write_file
from benchgate.disk import LEAST_ROOM
from benchgate.errors import InfrastructureError
from benchgate.execution.processes.child import CaseError
from benchgate.execution.trials.trial import missing_side_verdict
from benchgate.harness.serving.failures import describe

CASES = f"""
    import tempfile
    from benchgate import benchmark

    @benchmark(params={{"size": [0, {LEAST_ROOM}]}})
    def writes(size):
        with tempfile.TemporaryFile() as file:
            file.write(bytes(size))
        return lambda: None
"""
# Python would leave a bytecode file that met the limit cut short.
NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}
SUITE = f"{{benchmarks: [{{kind: function, path: ops.py}}], rounds: 1, env: {NO_BYTECODE}}}"


@pytest.fixture
def command(project):
    project.write("ops.py", CASES)
    project.write("suite.yaml", SUITE)
    project.commit()

    def run(*arguments, full=False, stdout=subprocess.PIPE):
        limit = (LEAST_ROOM // 2,) * 2 if full else resource.getrlimit(resource.RLIMIT_FSIZE)
        done = subprocess.run(
            [sys.executable, "-P", "-m", "benchgate", *arguments],
            cwd=project.folder,
            env=project.environ | NO_BYTECODE,
            stdout=stdout,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
            text=True,
            check=False,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


def test_a_full_disk_fails_no_case_and_the_run_is_stored_once_there_is_room(project, command):
    stopped = command("run", "suite.yaml", full=True)
    assert (stopped.returncode, stopped.stdout) == (4, "")
    assert "free some space\nTo finish it: benchgate run --resume " in stopped.stderr

    with Path("/dev/full").open("w") as full:
        resumed = command("run", "--resume", stopped.stderr.split()[-1], stdout=full)
    assert resumed.returncode == 4
    assert "cannot write to standard output: No space left on device" in resumed.stderr
    stored = benchgate.load(project.folder / ".benchgate/store", metric="time")
    assert list(stored.status) == ["ok", "ok"]

    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed_pipe:
        assert command("run", "--resume", "latest", stdout=closed_pipe).returncode == 0


def test_a_comparison_on_a_full_disk_gives_no_verdict(command):
    stopped = command(
        "pr",
        "suite.yaml",
        "--base",
        "HEAD",
        "--token",
        f"ops::writes(size={LEAST_ROOM})",
        full=True,
    )
    assert (stopped.returncode, stopped.stdout) == (4, "")
    assert "free some space" in stopped.stderr


def test_a_skip_is_not_blamed_on_a_disk_with_little_room(project, command):
    project.write("ops.py", "import benchgate\n@benchgate.benchmark\ndef f(): benchgate.skip('no')")
    assert command("run", "suite.yaml", full=True).returncode == 0


def test_a_base_that_ran_out_of_space_does_not_make_its_case_new():
    error = CaseError("base", "failed", describe(OSError(28, "No space left on device")))
    assert missing_side_verdict({"base": error}, base_ran=False)[0] == "inconclusive"


def test_a_report_that_does_not_fit_is_not_bad_input():
    with pytest.raises(InfrastructureError, match="/dev/full: No space left on device"):
        write_file(Path("/dev/full"), "report")
