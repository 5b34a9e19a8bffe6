import platform
import subprocess
import sys
from pathlib import Path

import pytest

from benchgate.harness.timing import kernel_slices

ASK = """
import os, re
from benchgate.harness.timing.kernel_slices import lengthen_slices

nice = os.nice(3)
lengthen_slices()
print(re.search(r"se.slice *: *(.*)", open("/proc/self/sched").read())[1], os.nice(0) == nice)
"""


@pytest.mark.skipif(
    not (kernel_slices.can_lengthen_slices() and Path("/proc/self/sched").exists()),
    reason="needs Linux 6.12, showing its scheduler's state",
)
def test_the_kernel_takes_the_long_slice_and_keeps_the_nice_value():
    printed = subprocess.check_output([sys.executable, "-c", ASK], text=True)
    assert printed.split() == ["16000000", "True"]


@pytest.mark.parametrize("release", ["5.15.0-122-generic", "6.8.0-45-generic", "6.11", ""])
def test_an_older_kernel_is_not_asked(monkeypatch, release):
    monkeypatch.setattr(platform, "release", lambda: release)
    assert not kernel_slices.can_lengthen_slices()
