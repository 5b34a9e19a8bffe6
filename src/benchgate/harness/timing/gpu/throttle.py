"""An NVIDIA card's clock, and whether it is being held down.

NVML is called through ctypes because the interpreter under test need not have its bindings.
"""

import ctypes

_HARDWARE_SLOWDOWN = 0x08
_SOFTWARE_THERMAL = 0x20
_HARDWARE_THERMAL = 0x40
_POWER_BRAKE = 0x80
# NVML's other reasons disturb nothing. The power cap is how a busy card normally runs, and to leave
# those samples out would favour the burst clocks of one that has been idle.
_THROTTLED = _HARDWARE_SLOWDOWN | _SOFTWARE_THERMAL | _HARDWARE_THERMAL | _POWER_BRAKE
_SM_CLOCK = 1


class ThrottleSensor:
    def __init__(self, uuid: str) -> None:
        """Find the card by UUID, since NVML's numbering ignores ``CUDA_VISIBLE_DEVICES``."""
        self._handle = ctypes.c_void_p()
        self._nvml: ctypes.CDLL | None = None
        try:
            nvml = ctypes.CDLL("libnvidia-ml.so.1")
        except OSError:
            return
        name = f"GPU-{uuid}".encode()
        if nvml.nvmlInit_v2() or nvml.nvmlDeviceGetHandleByUUID(name, ctypes.pointer(self._handle)):
            return
        self._nvml = nvml

    def read(self) -> bool | None:
        """Say whether the card is throttled now, or None if that cannot be known."""
        if self._nvml is None:
            return None
        reasons = ctypes.c_ulonglong()
        status = self._nvml.nvmlDeviceGetCurrentClocksThrottleReasons(
            self._handle, ctypes.pointer(reasons)
        )
        return None if status else bool(reasons.value & _THROTTLED)

    def clock_mhz(self) -> int | None:
        clock = ctypes.c_uint()
        if self._nvml is None:
            return None
        status = self._nvml.nvmlDeviceGetClockInfo(self._handle, _SM_CLOCK, ctypes.pointer(clock))
        return None if status else clock.value
