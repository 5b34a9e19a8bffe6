"""The commands that messages and reports offer run in a shell as they stand."""

import re
import signal

import pytest

from benchgate.reports.markdown import run_markdown
from benchgate.store.location import open_store
from benchgate.store.runs import read_run

CASES = """
    import os
    import time
    from pathlib import Path

    from benchgate import benchmark

    @benchmark(params={"name": ["it's", "$HOME"]})
    def touchy(name):
        marks = Path(os.environ["MARKS"])
        (marks / "started").touch()
        while (marks / "hold").exists():
            time.sleep(0.05)
        assert name != "it's" or not (marks / "broken").exists()
        return lambda: None
"""


@pytest.fixture
def marks(project, tmp_path):
    project.write("cases.py", CASES)
    suite = f"{{benchmarks: [{{path: cases.py}}], rounds: 1, env: {{MARKS: {tmp_path}}}}}"
    project.write("my suite.yaml", suite)
    project.commit()
    return tmp_path


def test_a_failed_case_is_run_again_and_a_cut_report_is_exported_whole(project, marks):
    (marks / "broken").touch()
    done = project.run("run", "my suite.yaml", "--store", "our store")
    (marks / "broken").unlink()
    again = project.paste(re.search("To run it again:\n(.*)", done.stdout)[1])
    assert (again.returncode, "it's" in again.stdout, "$HOME" in again.stdout) == (0, True, False)

    run = read_run(open_store(str(project.folder / "our store")), "latest")
    command = re.search("`(benchgate export .*)`", run_markdown(run, limit=500))[1]
    assert project.paste(command).returncode == 0
    assert (project.folder / f"{run.info.id}.md").read_text() == run_markdown(run, limit=None)


def test_an_interrupted_run_is_finished(project, marks):
    (marks / "hold").touch()
    with project.start("run", "my suite.yaml") as process:
        while not (marks / "started").exists():
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    (marks / "hold").unlink()
    finished = project.paste(re.search("To finish it: (.*)", said)[1])
    assert (finished.returncode, "2 ok" in finished.stdout) == (0, True)


def test_a_comparison_that_could_not_be_stored_is_published(project, marks):
    blocker = project.write("../blocked", "")
    arguments = "--base", "HEAD", "--budget", 0, "-k", "HOME", "--store", blocker / "store"
    done = project.run("pr", "my suite.yaml", *arguments)
    blocker.unlink()
    assert project.paste(re.search("`(benchgate publish.*)`", done.stdout)[1]).returncode == 0
    assert read_run(open_store(str(blocker / "store")), "latest").comparisons
