import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.harness.timing.gpu.clock import GpuClock
from benchgate.harness.timing.gpu.device import CaptureError
from benchgate.harness.workload import least_demanding
from benchgate.records.metric import DEVICE_TIME, PEAK_DEVICE_MEMORY, TIME

US = 1e-6


def launching(device, *kernels, host=0.0, synchronizes=False):
    def call():
        for seconds in kernels:
            device.work_on_host(host)
            device.kernel(seconds)
        if synchronizes:
            device.synchronize()

    return call


def ready(device, call, technique=None, cold=True):
    clock = GpuClock(call, device, cold and technique != "graph")
    clock.use_technique(technique or clock.choose_technique())
    return clock


def sample(clock, loops):
    clock.wall(loops)
    (reading, _) = clock.device_time(loops)
    return reading


def test_wall_time_waits_for_its_own_work_and_not_for_earlier_work(device):
    clock = GpuClock(launching(device, 500 * US), device)
    device.kernel(1.0)
    reading = clock.wall(10)
    assert (reading.metric, reading.loops) == (TIME, 10)
    assert reading.value == pytest.approx(500 * US, rel=0.01)


def test_host_overhead_shows_in_wall_time_but_not_in_device_time(device):
    clock = ready(device, launching(device, 100 * US, 100 * US, host=1000 * US))
    assert clock.wall(10).value > 2000 * US
    (reading, _) = clock.device_time(10)
    assert reading.metric == DEVICE_TIME
    assert reading.value == pytest.approx(200 * US, rel=0.02)
    assert not reading.disturbed


@pytest.mark.parametrize("technique", ["events", "queued", "graph"])
def test_no_timed_loop_synchronizes(device, technique):
    clock = ready(device, launching(device, 20 * US), technique)
    before = device.synchronizations
    sample(clock, 2000)
    assert device.synchronizations - before == 4


@pytest.mark.parametrize(
    ("kernels", "options", "technique"),
    [
        ([3 * US], {}, "graph"),
        ([45 * US], {}, "graph"),
        ([55 * US], {}, "graph"),
        ([2.0], {}, "graph"),
        ([3 * US], {"host": 0.1}, "graph"),
        ([], {}, "queued"),
        ([3 * US], {"synchronizes": True}, "events"),
        ([2.0], {"synchronizes": True}, "events"),
        ([3 * US] * 3000, {}, "events"),
    ],
)
def test_the_technique_suits_the_call(device, kernels, options, technique):
    call = launching(device, *kernels, **options)
    assert GpuClock(call, device, cold=False).choose_technique() == technique


@pytest.mark.parametrize("seconds", [3 * US, 45 * US, 55 * US, 2.0])
def test_a_cold_cache_is_the_default_and_its_technique_does_not_follow_the_time(device, seconds):
    reading = sample(ready(device, lambda: device.kernel(seconds, cold_penalty=seconds)), 5)
    assert reading.method == "events behind a blocking kernel, cold L2"
    assert reading.value == pytest.approx(2 * seconds + device.EVENT)


def test_a_replay_that_lost_a_kernel_is_not_used(device):
    def call():
        device.kernel(5 * US)
        device.kernel(20 * US, escapes_capture=True)

    reading = sample(ready(device, call, cold=False), 50)
    assert reading.method == "events behind a blocking kernel, warm L2"
    assert reading.value == pytest.approx(25 * US + device.EVENT)


@pytest.mark.parametrize(("waits", "joined"), [(True, False), (False, True), (True, True)])
def test_work_left_on_another_stream_is_noticed(device, waits, joined):
    clock = GpuClock(lambda: device.kernel_on_another_stream(300 * US, joined, waits), device)
    assert clock.leaves_work_behind() is not (waits and joined)


def test_the_switch_from_the_other_sides_context_is_not_timed(device):
    clock = ready(device, launching(device, 100 * US))
    device.context_switch = 2000 * US
    assert clock.wall(2).value == pytest.approx(100 * US, rel=0.1)


def test_a_short_kernel_is_not_inflated_by_its_events(device):
    clock = ready(device, launching(device, 1.5 * US), cold=False)
    assert sample(clock, 500).value == pytest.approx(1.5 * US, rel=0.005)


@pytest.mark.parametrize(
    ("technique", "expected", "cache"),
    [("events", 430, "cold L2"), ("queued", 430, "cold L2"), ("graph", 400, "warm L2")],
)
def test_the_method_names_the_cache_state_that_was_measured(device, technique, expected, cache):
    clock = ready(device, lambda: device.kernel(400 * US, cold_penalty=30 * US), technique)
    reading = sample(clock, 20)
    assert reading.value == pytest.approx(expected * US, rel=0.01)
    assert cache in reading.method


def test_each_technique_has_one_method_of_its_own(make_device):
    def method(technique, seconds):
        device = make_device()
        return sample(ready(device, launching(device, seconds), technique), 10).method

    pairs = itertools.product(["events", "queued", "graph"], [2 * US, 900 * US])
    assert len({method(*pair) for pair in pairs}) == 3


def test_a_call_that_synchronizes_is_measured_and_not_marked_disturbed(device):
    reading = sample(ready(device, launching(device, 300 * US, synchronizes=True)), 10)
    assert reading.value == pytest.approx(300 * US, rel=0.05)
    assert not reading.disturbed


def test_a_call_that_cannot_be_captured_falls_back(device):
    def call():
        if device.captured is not None:
            raise CaptureError("not capturable")
        device.kernel(3 * US)

    clock = GpuClock(call, device, cold=False)
    assert clock.choose_technique() == "queued"
    with pytest.raises(CaptureError):
        clock.use_technique("graph")


def test_one_stall_of_the_host_does_not_change_the_technique(device):
    count = itertools.count()

    def call():
        device.work_on_host(0.05 if next(count) == 25 else 0)
        device.kernel(100 * US)

    assert GpuClock(call, device).choose_technique() == "queued"
    assert next(count) > 41


@pytest.mark.parametrize(("seconds", "technique"), [(5 * US, "graph"), (100 * US, "queued")])
def test_a_kernel_launched_every_hundredth_call_gets_its_share(device, seconds, technique):
    count = itertools.count()

    def call():
        device.kernel(seconds * (101 if next(count) % 100 == 99 else 1))

    reading = sample(ready(device, call, technique), 5000)
    assert reading.value == pytest.approx(2 * seconds, rel=0.03)


def test_a_late_host_marks_the_sample_and_gets_a_longer_lead(device):
    host = 0.0

    def call():
        device.work_on_host(host)
        device.kernel(60 * US)

    clock = ready(device, call)
    clock.wall(200)
    host = 200 * US
    readings = [clock.device_time(200)[0] for _ in range(3)]
    assert readings[0].disturbed
    assert not readings[-1].disturbed
    assert readings[-1].value == pytest.approx(60 * US + device.EVENT)


@pytest.mark.parametrize(("throttled", "disturbed"), [(True, True), (False, False), (None, False)])
def test_throttled_samples_are_disturbed(device, throttled, disturbed):
    clock = ready(device, launching(device, 100 * US))
    device.is_throttled = throttled
    assert clock.wall(5).disturbed is disturbed
    assert clock.device_time(5)[0].disturbed is disturbed


@pytest.mark.parametrize("technique", ["queued", "graph"])
def test_peak_memory_is_the_calls_own(device, technique):
    def call():
        device.allocate(500)
        device.kernel(5 * US)
        device.allocate(-500)

    device.allocate(9000)
    device.allocate(-8000)
    clock = ready(device, call, technique)
    sample(clock, 10)
    reading = clock.peak_memory()
    assert (reading.metric, reading.value) == (PEAK_DEVICE_MEMORY, 1500)


def test_two_sides_use_the_less_demanding_technique():
    for easy, hard in itertools.combinations_with_replacement(["events", "queued", "graph"], 2):
        assert least_demanding(easy, hard) == least_demanding(hard, easy) == easy


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    kernels=st.lists(st.floats(1 * US, 2000 * US), min_size=1, max_size=8),
    host=st.floats(0, 500 * US),
)
def test_device_time_is_the_kernels_time_at_about_the_wall_blocks_cost(make_device, kernels, host):
    device = make_device()
    clock = ready(device, launching(device, *kernels, host=host), cold=sum(kernels) > 50 * US)
    loops = max(1, round(0.02 / clock.wall(10).value))
    block = clock.wall(loops).value * loops
    began = device.now
    (reading, _) = clock.device_time(loops)
    assert not reading.disturbed
    assert reading.value == pytest.approx(sum(kernels), rel=0.06)
    assert 0.4 * block < device.now - began < 2 * block
