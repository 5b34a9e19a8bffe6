"""What each of asv's types of benchmark measures."""

import copy
import functools
import importlib
import math
import os
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchgate.authoring import Timed, skip
from benchgate.errors import InputError
from benchgate.harness.timing.memory import HostMemory
from benchgate.harness.timing.single_call import SingleCall
from benchgate.harness.timing.timed_call import TimedCall
from benchgate.harness.workload import Reading, Workload
from benchgate.kinds.asv.discovery import setting
from benchgate.records.case import Case
from benchgate.records.metric import RECORDED, TIME, Metric

_UNITS = {"seconds": "s", "bytes": "B", "unit": ""}
_FEW_CALLS = 3
_TIMERAW_SCRIPT = """
import sys, timeit
seconds = timeit.timeit(sys.argv[1], sys.argv[2], number=1)
open(sys.argv[3], "w").write(repr(seconds))
"""


@dataclass
class Prepared:
    """A benchmark's function with its arguments, and the steps around it."""

    function: Callable[..., Any]
    values: tuple[Any, ...]
    setups: Sequence[Callable[..., object]]
    teardowns: Sequence[Callable[..., object]]
    _used: bool = False

    def set_up(self) -> None:
        for setup in self.setups:
            setup(*self.values)

    def tear_down(self) -> None:
        for teardown in self.teardowns:
            teardown(*self.values)

    def fresh_call(self) -> Callable[[], Any]:
        """Return the call to make. After the first time, tear down and set up again before that."""
        if self._used:
            self.tear_down()
            self.set_up()
        self._used = True
        return functools.partial(self.function, *self.values)


def workload_for(
    type_: str, prepared: Prepared, sources: list[Any], case: Case, memory: HostMemory
) -> Workload:
    if type_ == "time" and _wants_few_calls(sources):
        return SingleCall.timing(prepared.fresh_call())
    if type_ == "time":
        call = Timed(prepared.fresh_call) if prepared.setups else prepared.fresh_call()
        return TimedCall(case, call, memory, {})
    call = prepared.fresh_call()
    unit = str(setting(sources, "unit", "unit"))
    readers: dict[str, Callable[[], Reading]] = {
        "timeraw": lambda: _raw_time(call(), setting(sources, "env", {})),
        "peakmem": lambda: (call(), *memory.readings())[1],
        "track": lambda: _value(call(), _UNITS.get(unit, unit)),
        "mem": lambda: _value(_size(call()), "B"),
    }
    return SingleCall(readers[type_])


def _wants_few_calls(sources: list[Any]) -> bool:
    """Return whether a benchmark asks for no warm-up and at most three calls.

    Such a one may not be safe to repeat, so it is not given the many calls of a pilot.
    """
    number, repeat = setting(sources, "number", 0), setting(sources, "repeat", 0)
    counted = isinstance(repeat, int) and 0 < number * repeat <= _FEW_CALLS
    return bool(counted and setting(sources, "warmup_time") == 0)


def _value(returned: Any, unit: str) -> Reading:
    if returned is None or math.isnan(returned):
        skip("it returned no number")
    return Reading(Metric("value", unit), RECORDED, float(returned))


def _size(value: object) -> int:
    """Return the bytes that a shallow copy of the value adds."""
    try:
        size_of = importlib.import_module("pympler.asizeof").asizeof
    except ImportError:
        skip("mem_ benchmarks need pympler, which the interpreter under test lacks")
    return int(size_of([value, copy.copy(value)]) - size_of([value, value]))


def _raw_time(code: str | tuple[str, str], variables: dict[str, Any]) -> Reading:
    """Time a statement, which may come with its setup, in a new interpreter."""
    texts = map(textwrap.dedent, (code, "") if isinstance(code, str) else code)
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    result = Path(tempfile.mkdtemp(), "seconds")
    command = [sys.executable, "-c", _TIMERAW_SCRIPT, *texts, str(result)]
    if subprocess.run(command, env=environment, check=False).returncode:
        raise InputError("its code failed in the new interpreter; the log has the error")
    return Reading(TIME, "wall, in a new interpreter", float(result.read_text()))
