import ctypes
from types import SimpleNamespace

import pynvml
import pytest

from benchgate.harness.timing.gpu.throttle import ThrottleSensor


@pytest.fixture
def install_driver(monkeypatch):
    def install(reasons, status=0):
        def get_reasons(handle, out):
            out.contents.value = reasons
            return status

        nvml = SimpleNamespace(
            nvmlInit_v2=lambda: 0,
            nvmlDeviceGetHandleByUUID=lambda name, out: 0 if name == b"GPU-1234" else 6,
            nvmlDeviceGetCurrentClocksThrottleReasons=get_reasons,
        )
        monkeypatch.setattr(ctypes, "CDLL", lambda name: nvml)

    return install


@pytest.mark.parametrize(
    ("reason", "throttled"),
    [
        ("None", False),
        ("GpuIdle", False),
        ("ApplicationsClocksSetting", False),
        ("SwPowerCap", False),
        ("HwSlowdown", True),
        ("SwThermalSlowdown", True),
        ("HwThermalSlowdown", True),
        ("HwPowerBrakeSlowdown", True),
    ],
)
def test_heat_counts_as_throttling_but_not_the_usual_power_cap(install_driver, reason, throttled):

    install_driver(getattr(pynvml, f"nvmlClocksThrottleReason{reason}"))
    assert ThrottleSensor("1234").read() is throttled


@pytest.mark.parametrize(("uuid", "status"), [("other", 0), ("1234", 3)])
def test_a_card_that_does_not_answer_is_unknown(install_driver, uuid, status):
    install_driver(0x04, status)
    assert ThrottleSensor(uuid).read() is None


def test_without_the_driver_throttling_is_unknown(monkeypatch):
    def missing(name):
        raise OSError(name)

    monkeypatch.setattr(ctypes, "CDLL", missing)
    assert ThrottleSensor("1234").read() is None
