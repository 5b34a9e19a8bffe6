"""Running a script: to list its timings, or to measure some of them in their order."""

import abc
import ast
import contextlib
import os
import re
import runpy
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from benchgate.errors import InputError
from benchgate.harness import devices
from benchgate.harness.profiling import dynamo
from benchgate.harness.seeds import seed_everything
from benchgate.harness.timing.cpu_clock import pin
from benchgate.harness.timing.memory import HostMemory
from benchgate.harness.timing.timed_call import TimedCall
from benchgate.harness.workload import Workload
from benchgate.kinds.script import Options, timers
from benchgate.kinds.script.naming import Name, Names
from benchgate.kinds.script.timers import Timing
from benchgate.records.case import Case, canonical_json, digest
from benchgate.records.limits import MAX_CASES

_NO_GPU = re.compile(
    r"not compiled with CUDA|no NVIDIA driver|0 active drivers|No (CUDA|HIP) GPUs|libcuda\.so"
    r"|from the 'CUDA' backend"
)
_FALLBACK_SECONDS = 1e-3
"""The time that the script is given for a call that failed, or has no measured time."""


class _Finished(BaseException):
    """Ends a script whose case has been measured. ``except Exception`` does not catch it."""


def expand(options: Options, folder: Path) -> list[Case]:
    script = (folder / options.path).resolve()
    listing = _Listing(script, options.args)
    try:
        listing.run()
    except Exception as error:
        if not _lacks_gpu(error):
            raise
        listing = _Listing(script, options.args)
        listing.run_without_gpu()
    if not listing.cases:
        raise InputError(f"{script.name} took no timing with triton.testing or torch's Timer")
    return listing.cases


def begin(header: str) -> None:
    timers.intercept()


def run(case: Case, measure: Callable[[Workload], None]) -> None:
    def finish() -> Case:
        raise _Finished

    with contextlib.suppress(_Finished):
        run_in_order(case, measure, finish)


def run_in_order(
    case: Case, measure: Callable[[Workload], None], next_case: Callable[[], Case]
) -> None:
    """Run the script and measure ``case``, then each later case that ``next_case`` returns."""
    devices.select(case)
    torch.set_num_threads(case.spec["default_threads"])  # A script may pass this on to a timer.
    (measuring := _Measuring(case, measure, next_case)).run()
    raise InputError(f"the script did not time {measuring.case.label} with this side's code")


class _Pass(abc.ABC):
    """One run of the script, which names each timing as it comes."""

    def __init__(self, script: Path, args: Sequence[str]) -> None:
        self._script, self._args, self._names = script, args, Names(script)
        self._point: Name | None = None
        self._timings_of_point = 0
        self._baseline: tuple[Any, ...] = ()

    def run(self) -> None:
        with self._as_main():
            runpy.run_path(str(self._script), run_name="__main__")

    def time(self, timing: Timing) -> float:
        if self._point:
            self._timings_of_point += 1
            later = {"timing": self._timings_of_point} if self._timings_of_point > 1 else {}
            name: Name | None = self._point[0], self._point[1] | later
        else:
            name = self._names.of_timing(timing)
        threads, timers.listener = torch.get_num_threads(), None
        torch.set_num_threads(timing.threads)
        try:
            return self._take(name, timing)
        finally:
            torch.set_num_threads(threads)
            timers.listener = self
            dynamo.forget_so_far()
            seed_everything()  # Later inputs must not depend on how many calls were made.

    def point(
        self,
        name: str,
        values: Mapping[str, Any],
        run: Callable[[], Any],
        baseline: tuple[Any, ...],
    ) -> Any:
        self._baseline = baseline
        self._point, self._timings_of_point = self._names.of_point(name, values), 0
        seed_everything()
        try:
            return self._run_point(self._point, run)
        finally:
            self._point = None

    @abc.abstractmethod
    def _take(self, name: Name | None, timing: Timing) -> float: ...

    @abc.abstractmethod
    def _run_point(self, name: Name, run: Callable[[], Any]) -> Any: ...

    @contextlib.contextmanager
    def _as_main(self) -> Iterator[None]:
        timers.intercept()
        timers.listener = self
        sys.argv = [str(self._script), *self._args]
        sys.path.insert(0, str(self._script.parent))
        os.environ["MPLBACKEND"] = "Agg"  # Or showing a plot would wait for its window.
        try:
            yield
        except SystemExit as error:
            if error.code:
                raise InputError(f"the script exited with {error.code!r}; see its log") from None


class _Listing(_Pass):
    def __init__(self, script: Path, args: Sequence[str]) -> None:
        super().__init__(script, args)
        self.cases: list[Case] = []
        self._source = digest(script.read_text("utf-8-sig", "replace"))
        self._default_threads = torch.get_num_threads()
        self._lacks_gpu = False

    def run_without_gpu(self) -> None:
        """Run the statements that can run here, to list the points of any ``perf_report``."""
        self._lacks_gpu = True
        names = {"__name__": "__main__", "__file__": str(self._script)}
        for outer in ast.parse(self._script.read_bytes()).body:
            guard = isinstance(outer, ast.If) and "__name__" in ast.unparse(outer.test)
            for statement in outer.body if guard else [outer]:  # type: ignore[attr-defined]
                with contextlib.suppress(Exception), self._as_main():
                    exec(compile(ast.Module([statement], []), self._script, "exec"), names)
        if not self.cases:
            self._add((self._script.stem, {}), 1, gpu=True)

    def _take(self, name: Name | None, timing: Timing) -> float:
        seconds, error = _call_once(timing)
        if name:
            on_gpu = devices.gpu_in_use() and torch.cuda.memory_allocated() > 0
            self._add(
                name,
                timing.threads,
                on_gpu or self._lacks_gpu or _lacks_gpu(error),
                timing.warm_cache,
            )
        return seconds

    def _run_point(self, name: Name, run: Callable[[], Any]) -> Any:
        """Run a point. One that fails before its timing is still listed, so only it will fail."""
        try:
            return run()
        except Exception as error:
            if not self._timings_of_point:
                self._add(name, 1, self._lacks_gpu or _lacks_gpu(error))
            return None

    def _add(self, name: Name, threads: int, gpu: bool, warm_cache: bool = False) -> None:
        if len(self.cases) >= MAX_CASES:
            raise SystemExit(f"more than {MAX_CASES:,} timings, which is the limit")
        on_cpu = name[1].get("device") == "cpu"
        spec = {"position": len(self.cases), "default_threads": self._default_threads}
        self.cases.append(
            Case(
                "script",
                " ".join([self._script.stem, *self._args]),
                *name,
                threads=threads,
                requires=("gpu",) if gpu and not on_cpu else (),
                source=self._source,
                path=str(self._script),
                header=(str(self._script), ""),
                warm_cache=warm_cache,
                baseline=self._baseline if self._point else (),
                spec=spec | {"args": list(self._args)},
            )
        )


class _Measuring(_Pass):
    def __init__(
        self, case: Case, measure: Callable[[Workload], None], next_case: Callable[[], Case]
    ) -> None:
        super().__init__(Path(case.path), case.spec["args"])
        self.case, self._measure, self._next_case = case, measure, next_case
        self._cores = [*os.sched_getaffinity(0)] if sys.platform == "linux" else []

    def _take(self, name: Name | None, timing: Timing) -> float:
        if not name or not self._is_wanted(name):
            return _call_once(timing)[0]
        memory = HostMemory()
        self._measure(workload := TimedCall(self.case, timing.make(), memory, {}))
        seconds = workload.seconds or _FALLBACK_SECONDS
        del workload
        pin(self._cores)
        if devices.gpu_in_use():
            torch.cuda.empty_cache()  # Other processes are measured while this one waits.
        self.case = self._next_case()
        return seconds

    def _run_point(self, name: Name, run: Callable[[], Any]) -> Any:
        return run() if self._is_wanted(name, ignored="timing") else None

    def _is_wanted(self, name: Name, ignored: str = "") -> bool:
        params = {key: value for key, value in self.case.params.items() if key != ignored}
        return canonical_json(name) == canonical_json((self.case.name, params))


def _call_once(timing: Timing) -> tuple[float, Exception | None]:
    """Make a call that is not being measured, since the script may use what it leaves behind.

    If it fails, that is left for its own case to report.
    """
    try:
        call, started = timing.make(), time.perf_counter()
        call()
    except Exception as error:
        traceback.print_exc()
        return _FALLBACK_SECONDS, error
    return time.perf_counter() - started, None


def _lacks_gpu(error: Exception | None) -> bool:
    return bool(_NO_GPU.search(str(error))) and not torch.cuda.is_available()
