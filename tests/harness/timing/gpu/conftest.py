import pytest

from benchgate.harness.timing.gpu.device import CaptureError, Kernels


class FakeDevice:
    """One in-order stream beside a host, on simulated time. An event is the time it is reached."""

    LAUNCH = 4e-6
    EVENT = 2.5e-6
    FLUSH = 35e-6
    QUEUE_DEPTH = 1024

    def __init__(self):
        self.now = 0.0
        self.finishes = [0.0]
        self.cold = False
        self.captured = None
        self.synchronizations = 0
        self.is_throttled = None
        self.allocated = self.peak = 0
        self.traced = []
        self.early = False
        self.calibrations = []
        self.context_switch = 0.0
        """What the next kernel must wait, as after another process has had the card."""

    # What a benchmark does.

    def work_on_host(self, seconds):
        self.now += seconds

    def kernel(self, seconds, cold_penalty=0.0, escapes_capture=False):
        if self.captured is not None and not escapes_capture:
            self.captured.append(seconds)
            return
        self.traced.append(self._enqueue(seconds + cold_penalty * self.cold))
        self.cold = False

    def kernel_on_another_stream(self, seconds, joined, waits=True):
        self.early |= not waits and self.now < self.finishes[-1]
        self.traced.append(max(self.now, self.finishes[-1]) + seconds)
        if joined:
            self._enqueue(seconds)

    def allocate(self, size):
        self.allocated += size
        self.peak = max(self.peak, self.allocated)

    # What the clock does.

    def prepare(self):
        self.allocate(100_000_000)

    def calibrate(self):
        self.calibrations.append(self.now)

    def kernels(self, call):
        self.traced, self.early = [], False
        call()
        return Kernels(self.traced, self._enqueue(0), self.early)

    def peak_bandwidth(self):
        return 1e12

    def clock_mhz(self):
        return 1410

    def host_time(self):
        return self.now

    def synchronize(self):
        if self.captured is not None:
            raise CaptureError("synchronized while capturing")
        self.synchronizations += 1
        self.now = max(self.now, self.finishes[-1]) + self.LAUNCH

    def flush(self):
        self._enqueue(self.FLUSH)
        self.cold = True

    def block(self, seconds):
        self._enqueue(seconds)

    def record(self):
        return self._enqueue(self.EVENT)

    def reached(self, event):
        return event <= self.now

    def between(self, start, end):
        return end - start

    def capture(self, call, calls):
        self.allocate(32_000_000)
        self.captured = kernels = []
        try:
            for _ in range(calls):
                call()
        finally:
            self.captured = None
        return lambda: self.traced.extend([self._enqueue(sum(kernels))] * len(kernels))

    def throttled(self):
        return self.is_throttled

    def allocated_bytes(self):
        return self.allocated

    def peak_bytes(self):
        return self.peak

    def reset_peak(self):
        self.peak = self.allocated

    def _enqueue(self, seconds):
        if len(self.finishes) >= self.QUEUE_DEPTH:
            self.now = max(self.now, self.finishes[-self.QUEUE_DEPTH])
        self.now += self.LAUNCH
        seconds, self.context_switch = seconds + self.context_switch, 0.0
        self.finishes.append(max(self.now, self.finishes[-1]) + seconds)
        return self.finishes[-1]


@pytest.fixture(scope="session")
def make_device():
    return FakeDevice


@pytest.fixture
def device():
    return FakeDevice()
