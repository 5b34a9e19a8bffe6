import time

import pytest

from benchgate.harness.timing import cpu_clock
from benchgate.records.metric import OWN_TIME


def compute_and_sleep():
    end = time.thread_time() + 0.01
    while time.thread_time() < end:
        pass
    time.sleep(0.05)


@pytest.mark.parametrize(
    ("stolen", "method", "disturbed"), [(0, "wall", False), (60, OWN_TIME, True)]
)
def test_time_that_a_hypervisor_took_is_a_disturbance_and_not_waiting(
    monkeypatch, stolen, method, disturbed
):
    monkeypatch.setattr(cpu_clock, "_stolen_seconds", iter([0, stolen]).__next__)
    # The test runner has threads and children of its own.
    monkeypatch.setattr(cpu_clock, "has_children", lambda: False)
    monkeypatch.setattr(time, "process_time", time.thread_time)
    reading = cpu_clock.CpuClock(compute_and_sleep).own(1)
    assert (reading.method, reading.disturbed) == (method, disturbed)
