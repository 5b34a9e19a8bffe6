import os
import time

import pytest

from benchgate.harness.profiling import dynamo
from benchgate.harness.timing import timed_call
from benchgate.harness.timing.memory import HostMemory
from benchgate.records.case import Case


@pytest.mark.parametrize("recompiles", [False, True])
def test_a_pilot_warns_if_its_steady_calls_were_recompiles(monkeypatch, recompiles):
    counts = {"recompiles": 3}

    def call():
        time.sleep(0.02)
        counts["recompiles"] += recompiles

    monkeypatch.setattr(dynamo, "counts", lambda: counts)
    monkeypatch.setattr(timed_call, "pin", lambda _: None)
    monkeypatch.setattr(timed_call, "thaw_on_request", lambda: None)
    case = Case(kind="function", group="bench", name="case", params={})
    plan = timed_call.TimedCall(case, call, HostMemory(), {}).pilot([*os.sched_getaffinity(0)])
    assert any("still recompiling" in warning for warning in plan.warnings) == recompiles
