"""How a case's workload uses the GPU clock, on the simulated device."""

import pytest

from benchgate import timed
from benchgate.harness import devices
from benchgate.harness.timing import timed_call
from benchgate.harness.timing.gpu import clock
from benchgate.harness.timing.memory import HostMemory
from benchgate.records.case import Case


@pytest.fixture
def measure(device, monkeypatch):
    monkeypatch.setattr(clock, "Device", lambda: device)
    monkeypatch.setattr(devices, "gpu_in_use", lambda: True)
    monkeypatch.setattr(timed_call.time, "perf_counter", device.host_time)

    def set_up(case, compile_seconds, reads_back):
        compiling = [compile_seconds]

        def call():
            if compiling:  # Autotuning waits for the device.
                device.work_on_host(compiling.pop())
                device.synchronize()
            device.work_on_host(5e-6)
            device.kernel(200e-6)
            if reads_back:
                device.synchronize()

        return timed_call.TimedCall(case, call, HostMemory(), {})

    def measure(case, compile_seconds=0, reads_back=False):
        pilot, in_round = (set_up(case, compile_seconds, reads_back) for _ in range(2))
        in_round.warm(pilot.pilot([0]))
        return {r.metric.name: r.value for r in (*in_round.sample(10), *in_round.finish())}

    return measure


@pytest.mark.parametrize(
    "habits", [{}, {"compile_seconds": 20}, {"reads_back": True}], ids=["plain", "compiles", "item"]
)
def test_a_gpu_case_has_wall_time_device_time_and_device_memory(measure, habits):
    values = measure(Case("function", "ops", "f", {"device": "cuda"}, requires=("gpu",)), **habits)
    assert values["time"] == pytest.approx(200e-6, rel=0.1)
    host_gaps = 10e-6 * ("reads_back" in habits)
    assert values["device_time"] == pytest.approx(200e-6 + host_gaps, rel=0.05)
    assert "peak_device_memory" in values


def test_a_cpu_case_in_a_file_that_touched_the_gpu_is_synchronized_but_has_no_device_time(measure):
    values = measure(Case("function", "ops", "f", {"device": "cpu"}))
    assert values["time"] == pytest.approx(200e-6, rel=0.1)
    assert "device_time" not in values


@pytest.mark.parametrize("kernel", [5e-6, 200e-6], ids=["short", "long"])
def test_the_step_before_a_call_is_in_neither_time(measure, device, kernel):
    def before():
        device.work_on_host(1e-3)
        device.kernel(3e-3)

    case = Case("function", "ops", "f", requires=("gpu",))
    call = timed(lambda: device.kernel(kernel), before)
    workload = timed_call.TimedCall(case, call, HostMemory(), {})
    workload.warm(plan := workload.pilot([0]))
    assert plan.technique == "queued"
    for reading in workload.sample(3):
        assert reading.value == pytest.approx(kernel, abs=20e-6)
