"""One backend and one trace, in a case's process."""

import contextlib
import copy
import dataclasses
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchgate.authoring import skip
from benchgate.errors import InputError
from benchgate.harness.timing.cpu_clock import CpuClock
from benchgate.harness.timing.memory import TreeMemory
from benchgate.harness.workload import Plan, Reading
from benchgate.kinds.trace import extra_metrics
from benchgate.kinds.trace.analysis import TraceAnalysis
from benchgate.kinds.trace.duckdb_backend import DuckDBAnalysis
from benchgate.kinds.trace.inputs import open_trace
from benchgate.kinds.trace.loading import import_backend
from benchgate.kinds.trace.pandas_backend import PandasAnalysis
from benchgate.kinds.trace.tasks import LOAD
from benchgate.records.case import Case

WARMUP_CALLS = 10
_ITERATIONS = 20
_BUILT_IN = {backend.name: backend for backend in (PandasAnalysis, DuckDBAnalysis)}
_EVALUATORS = ("fetchall", "collect", "compute")
"""Methods that evaluate a lazy answer: a database cursor's, Polars' or Spark's, and Dask's."""


def has_task(backend: type[TraceAnalysis] | TraceAnalysis, task: str) -> bool:
    """Return whether a backend has a method for the task, or a ``run`` that may take any name."""
    its_class = backend if isinstance(backend, type) else type(backend)
    method = callable(getattr(backend, task, None)) and not hasattr(TraceAnalysis, task)
    return method or its_class.run is not TraceAnalysis.run


class Session:
    def __init__(self, case: Case) -> None:
        """Import and construct the backend, which counts toward neither time nor memory."""
        self.case = case
        name, file = case.params["backend"], case.spec["file"]
        self.built_in = file is None
        with self.skipping_without_library():
            backend = import_backend(Path(file), case.spec["class"]) if file else _BUILT_IN[name]
            self.trace = open_trace(Path(case.spec["input"]), case.spec["digest"])
            self._construct(backend)
        if backend.load is TraceAnalysis.load:
            skip(f"the backend {name} does not implement load")
        if case.name != LOAD and not has_task(self._backend, case.name):
            skip(f'the backend {name} has no task "{case.name}"')

    def another(self) -> "Session":
        """Return a new instance of the backend, with its modules already imported."""
        other = copy.copy(self)
        other._construct(type(self._backend))
        return other

    def load(self) -> Reading:
        path = str(self.trace.path)
        load: Callable[[str], object] = self._backend.load
        with self.skipping_without_library():
            reading = CpuClock(lambda: load(path)).wall(1)
        self.output.latency[LOAD] = reading.value
        self.read_memory(LOAD)
        return reading

    def task(self, name: str) -> Callable[[], Any]:
        """Return the call to time. It also evaluates a lazy answer."""
        with self.skipping_without_library():
            call = self._backend.run(name)
        return lambda: _evaluate(call())

    def check(self, task: str, answer: Any) -> None:
        """Raise if a built-in backend's answer is wrong. A user's may answer in any form."""
        if self.built_in:
            self.trace.answers.check(task, answer, self.case.spec["gemm_names"])

    def read_memory(self, task: str) -> list[Reading]:
        readings = self.memory.readings()
        if readings:
            self.output.peak_mem[task] = readings[0].value
        return readings

    def complete(self, plan: Plan) -> Plan:
        """Return the plan, with the pilot's details and warnings about memory and metrics."""
        usable, warnings = extra_metrics.choose(self.output.extra_metrics)
        details = {
            "trace_bytes": self.trace.path.stat().st_size,
            "trace_events": self.trace.events,
            "answers_checked": self.built_in,
            "extra_metrics": usable,
        }
        warnings += self.memory.doubts()
        return dataclasses.replace(plan, warnings=(*plan.warnings, *warnings), details=details)

    @contextlib.contextmanager
    def skipping_without_library(self) -> Iterator[None]:
        try:
            yield
        except ModuleNotFoundError as error:
            # A part missing from a package that is there means broken code, not a missing library.
            if not error.name or "." in error.name:
                raise
            skip(
                f"the backend {self.case.params['backend']} needs the Python package "
                f"{error.name}, which is not installed"
            )

    def _construct(self, backend: type[TraceAnalysis]) -> None:
        threads, names = self.case.threads, tuple(self.case.spec["gemm_names"])
        args = Namespace(warmup=WARMUP_CALLS, iter=_ITERATIONS, threads=threads, gemm_names=names)
        self._backend = backend(args)
        if not hasattr(self._backend, "output"):
            raise InputError(f"{backend.__name__}.__init__ must call super().__init__(args)")
        self.output = self._backend.output
        self.memory = TreeMemory()


def _evaluate(answer: Any) -> Any:
    """Return the answer, running it first if it is a generator or a lazy query."""
    if answer is None or type(answer) is list:
        return answer
    for name in _EVALUATORS:
        if callable(getattr(type(answer), name, None)):
            return getattr(answer, name)()
    if hasattr(type(answer), "__await__") or hasattr(type(answer), "__anext__"):
        raise InputError("the backend returned a coroutine, which never ran; remove `async`")
    return list(answer) if isinstance(answer, Iterator) else answer
