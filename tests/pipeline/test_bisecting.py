"""Bisecting a count, under the real callgrind."""

import os
import shutil

import pytest

BENCHMARKS = """
    import mylib
    from benchgate import benchmark

    @benchmark
    def work():
        return mylib.work
"""


@pytest.mark.skipif(not shutil.which("valgrind") and not os.environ.get("CI"), reason="no valgrind")
def test_bisect_names_the_commit_that_adds_two_percent_of_instructions(project):
    project.write("benchmarks/ops.py", BENCHMARKS)
    commits = []
    for number, steps in enumerate([200, 204, 204]):
        project.write("mylib.py", f"# {number}\ndef work():\n    for _ in range({steps}): pass\n")
        commits.append(project.commit())
    arguments = ["--base", commits[0], "--metric", "instructions", "--json"]
    done = project.run("bisect", "benchmarks/ops.py", *arguments)
    assert (done.returncode, done.json["commit"]) == (0, commits[1])
    assert done.json["metric"] == "instructions"
    assert done.json["ratio"] == pytest.approx(1.02, abs=0.005)
