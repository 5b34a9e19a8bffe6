import signal
import time

import pandas as pd
import psutil
import pytest

CASES = """
    import os, subprocess, time
    from pathlib import Path

    from benchgate import benchmark

    HERE = Path(__file__).parent

    @benchmark(params={"n": [1, 2, 3]})
    def step(n):
        with open(HERE / "set-ups", "a") as file:
            print(n, file=file)
        if n == 2 and not (HERE / "stuck").exists():
            daemon = subprocess.Popen(["sleep", "120"], start_new_session=True)
            (HERE / "draft").write_text(f"{os.getpid()} {os.getppid()} {daemon.pid}")
            (HERE / "draft").rename(HERE / "stuck")
            time.sleep(120)
        return lambda: None
"""


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def stuck_run(project):
    """A run whose first case is finished and whose second hangs, and that case's processes."""
    project.write("steps.py", CASES)
    with project.start("run", "steps.py", "--rounds", 1) as process:
        try:
            wait_until(lambda: (project.folder / "stuck").exists() or process.poll() is not None)
            yield process, list(map(int, (project.folder / "stuck").read_text().split()))
        finally:
            process.kill()


def test_a_killed_run_leaves_no_process_and_resumes_without_loss_or_repeats(project, stuck_run):
    process, pids = stuck_run
    second = project.run("run", "--resume", "latest")
    assert second.returncode == 2
    assert "still going" in second.stderr
    assert "still going" in project.run("publish").stdout

    process.kill()
    run_id = process.communicate()[1].split()[1]
    wait_until(lambda: all(map(is_gone, pids)))
    assert not list(project.folder.glob(".benchgate/store/results/*"))
    assert project.run("publish", run_id).returncode == 2
    assert project.run("run", "steps.py", "-k", "mistyped").returncode == 2

    (project.folder / "set-ups").unlink()
    done = project.run("run", "--resume", "latest", "--json")
    assert (done.returncode, done.json["run_id"]) == (0, run_id)
    assert [(case["params"]["n"], case["status"]) for case in done.json["cases"]] == [
        (n, "ok") for n in (1, 2, 3)
    ]
    assert set((project.folder / "set-ups").read_text().split()) == {"2", "3"}

    (project.folder / "set-ups").unlink()
    assert project.run("run", "steps.py", "--resume", run_id, "--json").json == done.json
    assert not (project.folder / "set-ups").exists()
    stored = pd.read_parquet(project.folder / ".benchgate/store/results")
    assert len(stored[stored.metric == "time"]) == 3


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interrupted_run_says_how_to_finish_it_and_is_no_regression(stuck_run, name):
    process, pids = stuck_run
    process.send_signal(signal.Signals[name])
    stderr = process.communicate(timeout=90)[1]
    assert process.returncode == 128 + signal.Signals[name]
    assert f"benchgate run --resume {stderr.split()[1]}" in stderr
    assert "Traceback" not in stderr
    assert all(map(is_gone, pids))
