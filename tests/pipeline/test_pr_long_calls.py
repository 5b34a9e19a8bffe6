"""Calls of many milliseconds: the sides share a core, unless CPU time would miss something."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from benchgate.harness.timing.kernel_slices import can_lengthen_slices
from benchgate.records.metric import OWN_TIME

BENCHMARKS = """
    import itertools
    import threading
    import time
    from pathlib import Path
    from traceback import walk_stack

    from benchgate import benchmark
    from version import HEAD

    def compute(seconds):
        end = time.thread_time() + seconds
        while time.thread_time() < end:
            pass

    @benchmark
    def untouched():
        return lambda: compute(0.02)

    @benchmark
    def computes_more():
        return lambda: compute(0.03 if HEAD else 0.02)

    @benchmark
    def warms_up_for_longer():
        calls = itertools.count()
        return lambda: compute(0.1 if HEAD and next(calls) == 4 else 0.02)

    @benchmark
    def sleeps_a_little():
        return lambda: (compute(0.16), HEAD and time.sleep(0.032))

    @benchmark
    def is_evicted_by_short_slices():
        def call():
            shared = "share_core" in {frame.f_code.co_name for frame, _ in walk_stack(None)}
            evicted = shared and "16000000" not in Path("/proc/self/sched").read_text().split()
            compute(0.16 if evicted else 0.08 + 0.016 * shared)

        return call

    @benchmark
    def mostly_sleeps():
        return lambda: time.sleep(0.03 if HEAD else 0.02)

    @benchmark
    def hands_work_to_a_thread():
        def call():
            thread = threading.Thread(target=compute, args=[0.03 if HEAD else 0.02])
            thread.start()
            thread.join()

        return call

    @benchmark
    def polls_the_clock():
        def call():
            compute(0.02)
            end = time.monotonic() + 0.01 * HEAD
            while time.monotonic() < end:
                time.sleep(0)

        return call
"""


@pytest.fixture(scope="module")
def done(shared_project):
    shared_project.write("cases.py", BENCHMARKS)
    shared_project.write("version.py", "HEAD = False")
    shared_project.commit()
    shared_project.write("version.py", "HEAD = True")
    done = shared_project.run("pr", "cases.py", "--base", "main", "--threshold", 0.1, "--json")
    (stored,) = shared_project.folder.glob(".benchgate/store/results/*.parquet")
    done.stored = pq.read_table(stored).to_pylist()
    return done


def row(done, name):
    (found,) = (c for c in done.json["comparisons"] if (c["name"], c["metric"]) == (name, "time"))
    return found


def methods(done, name):
    return {r["method"] for r in done.stored if (r["name"], r["metric"]) == (name, "time")}


@pytest.mark.parametrize(
    ("name", "verdict", "ratio"),
    [("untouched", "unchanged", 1), ("computes_more", "regressed", 1.5)],
)
def test_calls_that_compute_share_a_core_and_read_as_they_would_alone(done, name, verdict, ratio):
    found = row(done, name)
    assert (found["verdict"], methods(done, name)) == (verdict, {OWN_TIME})
    assert (found["base"], found["ratio"]) == pytest.approx((0.02, ratio), rel=0.03)


def test_both_sides_make_as_many_warm_up_calls_as_either_needs(done):
    stored = [r for r in done.stored if (r["name"], r["metric"]) == ("warms_up_for_longer", "time")]
    base, head = (json.loads(r["details"])["warmup_calls"] for r in stored)
    assert base == head >= 4


def test_a_slowdown_made_of_sleep_is_not_lost(done):
    found = row(done, "sleeps_a_little")
    assert (found["verdict"], found["ratio"]) == ("regressed", pytest.approx(1.2, rel=0.08))
    assert methods(done, "sleeps_a_little") == {OWN_TIME}


@pytest.mark.parametrize("name", ["mostly_sleeps", "hands_work_to_a_thread", "polls_the_clock"])
def test_calls_that_wait_take_turns(done, name):
    assert (row(done, name)["verdict"], methods(done, name)) == ("regressed", {"wall, interleaved"})


@pytest.mark.skipif(
    not (can_lengthen_slices() and Path("/proc/self/sched").exists()), reason="needs Linux 6.12"
)
def test_a_call_that_sharing_slows_starts_again_with_long_slices(done):
    name = "is_evicted_by_short_slices"
    assert (row(done, name)["verdict"], methods(done, name)) == ("unchanged", {OWN_TIME})
    assert row(done, name)["base"] == pytest.approx(0.096, rel=0.05)
    assert any("a change may read smaller" in each for each in row(done, name)["warnings"])
    slices = {r["name"]: json.loads(r["details"]).get("kernel_slice_seconds") for r in done.stored}
    assert (slices[name], slices["untouched"]) == (0.016, None)


def test_progress_says_how_long_is_left(done):
    assert " s left; " in done.stderr
