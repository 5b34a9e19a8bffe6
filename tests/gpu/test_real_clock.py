import statistics
import time

import pytest
import torch

from benchgate.harness.profiling.charging import profile_time
from benchgate.harness.timing.gpu.clock import GpuClock
from benchgate.harness.timing.gpu.device import CaptureError, Device

pytestmark = pytest.mark.gpu


def ready(call, technique=None):
    call()
    clock = GpuClock(call, cold=technique != "graph")
    clock.use_technique(technique or clock.choose_technique())
    return clock


def measure(clock, loops=20):
    blocks = [(clock.wall(loops).value, clock.device_time(loops)[0].value) for _ in range(9)]
    return [statistics.median(column) for column in zip(*blocks, strict=True)]


@pytest.fixture
def small():
    return torch.randn(1024, device="cuda")


@pytest.fixture
def large():
    return torch.randn(
        2**16 if "Simulated" in torch.cuda.get_device_name() else 2**26, device="cuda"
    )


def test_the_technique_suits_the_call(small, large):
    calls = {"graph": small.sin, "queued": large.sin, "events": lambda: small.sum().item()}
    for technique, call in calls.items():
        call()
        assert GpuClock(call, cold=technique != "graph").choose_technique() == technique


def test_the_profiler_sees_each_kernel_of_a_replay(small):
    (device := Device()).prepare()
    replay = device.capture(lambda: small.sin().cos(), 10)
    assert (
        len(device.kernels(replay).ends)
        == 10 * len(device.kernels(lambda: small.sin().cos()).ends)
        == 20
    )


def test_a_kernel_that_escapes_capture_is_still_timed(small, large):
    default = torch.cuda.default_stream()

    def call():
        small.sin_()
        with torch.cuda.stream(default):  # As an extension that launches with no stream does.
            large.sin_()

    call()
    clock = GpuClock(call, cold=False)
    clock.use_technique(technique := clock.choose_technique())
    assert technique != "graph"
    assert measure(clock)[1] > 0.8 * measure(ready(large.sin_))[1]


@pytest.mark.parametrize(("waits", "joined"), [(True, False), (False, True), (True, True)])
def test_work_left_on_another_stream_is_noticed(large, waits, joined):
    stream = torch.cuda.Stream()

    def call():
        if waits:
            stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(20):
                large.sin_()
        if joined:
            torch.cuda.current_stream().wait_stream(stream)

    call()
    assert GpuClock(call).leaves_work_behind() is not (waits and joined)


def test_a_cold_cache_slows_a_kernel_whose_data_fit_in_it():
    x = torch.ones(2**21, device="cuda")
    clocks = [GpuClock(x.sum, cold=cold) for cold in (True, False)]
    for clock in clocks:
        clock.use_technique("queued")
    cold, warm = (measure(clock)[1] for clock in clocks)
    assert cold > warm


def test_a_large_copy_comes_near_the_peak_bandwidth_but_not_past_it(large):
    clock = ready(large.clone)
    assert 0.4 < 2 * large.nbytes / measure(clock)[1] / clock.peak_bandwidth() < 1


def test_kernels_are_charged_to_the_line_that_launched_them(large):
    def call():
        large[:8].sin()
        large.sort()

    call()
    profile = profile_time(call, 1, [__file__], gpu=True, once=False)
    stack, _ = max(profile.by_stack("device_time", lambda f: f), key=lambda pair: pair[1])
    assert stack[0].line == call.__code__.co_firstlineno + 2


def test_the_two_times_agree_when_the_device_is_the_bottleneck(large):
    wall, device = measure(ready(large.sin))
    assert device == pytest.approx(wall, rel=0.15)


@pytest.mark.parametrize("tensor", ["small", "large"])
def test_host_work_shows_only_in_wall_time(request, tensor):
    x = request.getfixturevalue(tensor)

    def slow_host():
        time.sleep(3e-4)
        x.sin()

    wall, device = measure(ready(slow_host))
    assert wall > 3e-4
    assert device == pytest.approx(measure(ready(lambda: x.sin()))[1], rel=0.1)


def test_the_blocking_kernel_lasts_about_as_long_as_asked():
    device = Device()
    device.prepare()
    start = device.record()
    device.block(0.01)
    end = device.record()
    assert not device.reached(end)
    device.synchronize()
    assert 0.005 < device.between(start, end) < 0.02


@pytest.mark.parametrize("wait", [torch.Tensor.item, lambda x: torch.cuda.synchronize()])
def test_a_failed_capture_leaves_the_device_usable(small, wait):
    device = Device()
    device.prepare()
    stream = torch.cuda.current_stream()
    with pytest.raises(CaptureError):
        device.capture(lambda: wait(torch.rand_like(small).sum()), 10)
    assert torch.cuda.current_stream() == stream
    assert torch.rand_like(small).max().item() <= 1
    assert measure(ready(small.sin, "graph"))[1] > 0


@pytest.mark.parametrize("technique", ["queued", "graph"])
def test_peak_memory_leaves_out_the_clocks_buffers(small, technique):
    before = torch.cuda.memory_allocated()
    clock = ready(small.sin, technique)
    measure(clock)
    assert clock.peak_memory().value == pytest.approx(before + small.nbytes, abs=2048)


@pytest.mark.skipif(torch.version.hip is not None, reason="throttling is read through NVML")
def test_the_driver_says_whether_the_card_is_throttled():
    assert Device().throttled() is not None
    assert Device().clock_mhz() > 100
