"""Start-up times, when the sides start at once and get in each other's way."""

import os

import pytest

BENCHMARKS = """
    import fcntl
    import functools
    import time

    from benchgate import benchmark
    from version import HEAD

    @benchmark
    def queues_for_a_lock():
        @functools.cache
        def compile_once():
            time.sleep(0.3 if HEAD else 0)  # So head always loses the race.
            with open({lock!r}, "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                time.sleep(1)
            time.sleep(0 if HEAD else 0.3)

        return lambda: (compile_once(), sum(range(1000)))
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the sides need a core each")
def test_waiting_for_the_other_sides_lock_is_no_slower_first_call(project, tmp_path):
    project.write("cases.py", BENCHMARKS.format(lock=str(tmp_path / "lock")))
    project.write("version.py", "HEAD = False")
    project.commit()
    project.write("version.py", "HEAD = True")
    done = project.run("pr", "cases.py", "--base", "main", "--threshold", 0.2, "--json")
    (row,) = (each for each in done.json["reported"] if each["metric"] == "first_call_time")
    assert row["ratio"] > 1.3
    assert row["verdict"] == "inconclusive"
    assert "one may have waited for the other" in row["reason"]
