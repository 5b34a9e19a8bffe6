"""How a case's workload uses the GPU clock, on the simulated device."""

import sys
from types import SimpleNamespace

import pytest
import torch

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
    assert values["gpu_clock"] == 1410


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
    for reading in workload.sample(3)[:2]:
        assert reading.value == pytest.approx(kernel, abs=20e-6)


def test_a_round_begins_on_a_busy_card_with_no_compile_workers(measure, device, monkeypatch):
    ended = []
    pool = SimpleNamespace(shutdown_compile_workers=lambda: ended.append(device.now))
    monkeypatch.setitem(sys.modules, "torch._inductor.async_compile", pool)
    measure(Case("function", "ops", "f", requires=("gpu",)))
    assert device.calibrations[-1] - ended[0] >= 0.5


def test_work_on_another_stream_keeps_a_case_from_being_called_unchanged(measure, device):
    case = Case("function", "ops", "f", requires=("gpu",))

    def call():
        device.kernel_on_another_stream(1e-3, joined=False)
        device.kernel(1e-5)

    (doubt,) = timed_call.TimedCall(case, call, HostMemory(), {}).pilot([0]).doubts
    assert "another stream" in doubt


@pytest.mark.parametrize(("reserved", "used"), [([0, 0], []), ([0, 512], [1])])
def test_cuda_that_dynamo_only_started_is_not_in_use(monkeypatch, reserved, used):
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "max_memory_reserved", reserved.__getitem__)
    assert (devices.gpus_in_use(), devices.gpu_in_use()) == (used, bool(used))
