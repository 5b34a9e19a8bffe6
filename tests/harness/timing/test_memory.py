import subprocess
import sys

import pytest

from benchgate.harness.timing.memory import TreeMemory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
MIB = 1 << 20


def test_forgetting_the_peak_still_counts_what_is_kept():
    memory = TreeMemory()
    kept = b"k" * (40 * MIB)
    kept * 2
    assert memory.readings()[0].value > 110 * MIB
    memory.forget_peak()
    assert 30 * MIB < memory.readings()[0].value < 60 * MIB


def test_a_running_subprocess_counts_and_one_that_ended_is_admitted():
    memory = TreeMemory()
    server = [sys.executable, "-Sc", "kept = b'k' * (60 << 20); print(flush=True); input()"]
    with subprocess.Popen(server, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        during, doubts = memory.readings()[0].value, memory.doubts()
        process.communicate(b"\n")
    assert 55 * MIB < during < 90 * MIB
    assert not doubts
    assert "have ended" in memory.doubts()[0]
