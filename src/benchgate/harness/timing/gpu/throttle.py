"""Whether an NVIDIA card is being held below its clock.

NVML is called through ctypes because the interpreter under test need not have its bindings.
"""

import ctypes

_POWER_CAP = 0x04
_HARDWARE_SLOWDOWN = 0x08
_SOFTWARE_THERMAL = 0x20
_HARDWARE_THERMAL = 0x40
_POWER_BRAKE = 0x80
# NVML's other reasons, such as idling and clocks that an operator locked, disturb nothing.
_THROTTLED = _POWER_CAP | _HARDWARE_SLOWDOWN | _SOFTWARE_THERMAL | _HARDWARE_THERMAL | _POWER_BRAKE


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
