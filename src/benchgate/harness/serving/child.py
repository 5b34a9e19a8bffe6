"""The process that runs user code: it lists an entry's cases or measures one case, on request."""

import contextlib
import dataclasses
import faulthandler
import functools
import gc
import importlib
import mmap
import os
import socket
import sys
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import torch

from benchgate.authoring import Skipped, declared_cases
from benchgate.authoring.recording import recorded
from benchgate.harness import benchmark_file, counting, imports, programs, seeds, tracing
from benchgate.harness.counting.calls import UncountableError
from benchgate.harness.profiling import dynamo
from benchgate.harness.serving import failures, preloading, temporary
from benchgate.harness.serving.channel import Channel
from benchgate.harness.serving.inspection import Inspection
from benchgate.harness.side_code import Code
from benchgate.harness.timing import turns
from benchgate.harness.timing.cpu_clock import pin
from benchgate.harness.timing.heap import keep_freed_memory, shuffle_heap
from benchgate.harness.timing.kernel_slices import lengthen_slices
from benchgate.harness.timing.timed_call import TimedCall
from benchgate.harness.workload import Cases, Plan, Reading, Workload, details
from benchgate.plugins import import_kind
from benchgate.records.case import Case
from benchgate.records.metric import ONCE, START_UP
from benchgate.records.reasons import Reason, code_of

Json = dict[str, Any]

_RESERVE_BYTES = 16 << 20
_ISOLATED = "it starts Python with {}, which keeps that from importing this side's code; drop it"

inherited_threads: int | None = None
"""In a side server and its children, torch's thread count before the server lowered it."""


def serve(descriptor: int) -> None:
    channel = Channel(socket.socket(fileno=descriptor))
    # Close the socket in a benchmark's own workers. Held open, a crash would look like a hang.
    os.register_at_fork(after_in_child=channel.close)
    _Child(channel).serve()


@contextlib.contextmanager
def _until_supervisor_goes() -> Iterator[None]:
    try:
        yield
    except (EOFError, ConnectionError):
        os._exit(0)


def _tear_down_answer() -> Json:
    """Return what a case has recorded and its kind's details, and clear both for the next case."""
    answer = {"recorded": [*recorded.values()], "details": dict(details)}
    recorded.clear()
    details.clear()
    return answer | {"recompile_limit": dynamo.hit_recompile_limit()}


class _Child:
    """Each public method but ``serve`` is a request that the supervisor can make.

    A timing process gets ``set_up``; then ``pilot``, or ``warm`` and its samples; and last
    ``tear_down``, which has no method as it only ends a loop. In between, it also answers the
    requests of ``Inspection``. Any other process has one job, such as ``expand``.
    """

    _workload: Workload
    _dependents: set[str] | None = None
    """For a kind with a header, the installed modules that imported the project in ``expand``."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._log = os.dup(2)  # A copy, as a benchmark may close or redirect standard error.
        faulthandler.enable(self._log)
        # Address space to free on an error, so that a case that filled it can still be reported.
        self._reserve = mmap.mmap(-1, _RESERVE_BYTES, mmap.MAP_PRIVATE)

    def serve(self, first_answer: Json | None = None) -> None:
        """Answer requests, and return at ``tear_down``. Exit once the supervisor has gone."""
        with _until_supervisor_goes():
            if first_answer:
                self._channel.send(first_answer)
            while (request := self._channel.receive())["op"] != "tear_down":
                try:
                    answer = {"value": self._method(request.pop("op"))(**request)}
                except BaseException as error:
                    answer = self._failure(error)
                self._channel.send(answer)

    def expand(
        self, kind: Json, code: Json, options: Json, folder: str, most: int
    ) -> list[Case] | int:
        """Return an entry's cases, or only their number if it declares more than ``most``."""
        module = self._enter(kind, code)
        if inherited_threads:
            torch.set_num_threads(inherited_threads)
        seeds.seed_everything()
        with contextlib.ExitStack() as stack:
            if hasattr(module, "begin"):
                self._dependents = stack.enter_context(preloading.noting_dependents(self._code))
            cases = module.expand(self._kind.options(**options), Path(folder))
            return declared if (declared := declared_cases()) > most else list(cases)

    def preloadable(self) -> list[str]:
        """After ``expand``, return what fork servers may import ahead of a kind's own header."""
        configures = preloading.configures_torch(preloading.changed_variables(self._code))
        safe = self._dependents == set() and not configures
        return preloading.loaded(self._code) if safe else []

    def prebuild(self, kind: Json, code: Json, cases: list[Json]) -> None:
        self._enter(kind, code).prebuild([*map(Case.from_json, cases)])

    def set_up(self, kind: Json, code: Json, case: Json, **start: Any) -> Json:
        """Have the kind set the case up, and serve the later requests from inside the kind's code.

        Once it has set up, the kind calls ``_measure``. That replies to this request, and runs a
        nested request loop until ``tear_down`` arrives. The kind then tears down, and this method's
        return is sent as the reply to ``tear_down``.
        """
        self._inherited, self._variables = set(sys.modules), {*os.environ.items()}
        self._start(**start)
        temporary.shorten_socket_paths()
        with self._running(kind, code, case) as (module, entered):
            self._case = entered
            if hasattr(module, "run_in_order"):
                module.run_in_order(entered, self._measure, self._next_case)
            else:
                module.run(entered, self._measure)
        if not hasattr(self, "_workload"):
            raise RuntimeError("the kind handed over nothing to measure")
        return _tear_down_answer()

    def pilot(self, cores: list[int]) -> Json:
        """Return the plan, the modules that this process had to import, and the project's files.

        ``preloaded`` are the modules that any fork server may import, and ``modules`` the others.
        ``variables`` are those that the case changed. If they configure torch, ``preloaded`` also
        lists the modules that a side server imported, since those may have read them.
        """
        plan = self._workload.pilot(cores)
        if programs.isolated:
            doubt = _ISOLATED.format(min(programs.isolated))
            plan = dataclasses.replace(plan, doubts=(*plan.doubts, doubt))
        loaded = dict.fromkeys(preloading.loaded(self._code))
        variables = preloading.changed_variables(self._code)
        skipped = () if preloading.configures_torch(variables) else self._inherited
        imported = [name for name in list(sys.modules) if name not in self._inherited]
        imported = [name for name in imported if not name.startswith("benchgate_")]  # The file.
        return {
            "plan": plan,
            "preloaded": [name for name in loaded if name not in skipped],
            "modules": [name for name in imported if name not in loaded],
            "variables": variables,
            "files": imports.check_origins(self._code),
        }

    def trace_files(self, kind: Json, code: Json, case: Json, cores: list[int]) -> Json | None:
        """Set a case up and pilot it, and return the files that this used, if they can be known."""
        plans = []
        with tracing.noting_files(), self._running(kind, code, case) as (module, entered):
            module.run(entered, lambda workload: plans.append(workload.pilot(cores)))
        imports.check_origins(self._code)
        return None if plans[0].once else tracing.noted_files(plans[0].gpu)

    def warm(self, plan: Json) -> list[Reading]:
        """Warm the workload up. For a plain call, return the times of its start-up."""
        # Check the imports again if the fork server has since preloaded a copy of the project. A
        # side server has checked its own.
        if not inherited_threads and not self._inherited.isdisjoint(self._code.packages):
            imports.check_origins(self._code)
        self._workload.warm(Plan(**plan))
        if not isinstance(self._workload, TimedCall):
            return []
        first_call = self._workload.first_call_seconds
        seconds = (benchmark_file.import_seconds, self._set_up_seconds, first_call)
        return [Reading(m, ONCE, s) for m, s in zip(START_UP, seconds, strict=True) if s]

    def pin(self, cores: list[int]) -> None:
        getattr(vars(self).get("_workload"), "pin", pin)(cores)

    def sample(self, loops: int, count: int) -> Any:
        taken = [self._workload.sample(loops) for _ in range(count)]
        return [*taken, self._workload.finish()]

    def take_turns(
        self, loops: int, count: int, first: bool, peer_to_stop: int | None, sharing: Json | None
    ) -> Any:
        """Sample with the other side: in turns, or on a shared core if ``sharing`` says how."""
        with socket.socket(fileno=self._channel.descriptors[0]) as connection:
            connection.settimeout(None)  # The benchmark may have set a default.
            baton = turns.Baton(connection, peer_to_stop)
            sample = functools.partial(self._workload.sample, loops)
            try:
                if sharing:
                    if sharing["long_slices"]:
                        lengthen_slices()
                    taken = turns.share_core(sample, count, baton, 0 if first else sharing["delay"])
                else:
                    taken = turns.take_turns(sample, count, baton, first)
                return [*taken, self._workload.finish()]
            except turns.PeerGoneError:
                return []  # The peer's own answer, or its death, says what went wrong.

    def find_launch(self, folder: str) -> Any:
        temporary.leave()  # The launch copies our variables, and must not name our own TMPDIR.
        return counting.find_launch(folder)

    def count(self, kind: Json, code: Json, case: Json, block_calls: int | None) -> Json:
        if (counter := counting.current_counter()) is None:
            raise RuntimeError("the instruction counter that the probe found has gone")
        counter.block_calls = block_calls
        with self._running(kind, code, case) as (module, entered):
            counts = dict(module.count(entered, counter))
        files = imports.check_origins(self._code)
        return {"source": counter.source, "counts": counts, "files": files}

    def _method(self, op: str) -> Any:
        """Return the method that answers a request."""
        if hasattr(Inspection, op):
            return getattr(Inspection(self._workload, self._code, self._case, self._variables), op)
        return getattr(self, op)

    def _start(self, layout: int | None, own_heap: bool, seed: int, tuning: str | None) -> None:
        """Begin a case. ``layout`` seeds a shuffle, and ``own_heap`` keeps glibc's settings.

        ``tuning`` is a folder to use in place of Inductor's cache.
        """
        if tuning:
            os.environ["TORCHINDUCTOR_CACHE_DIR"] = tuning
        self._layout = layout
        self._padding = [] if layout is None else shuffle_heap(layout)
        self._started = time.perf_counter() - benchmark_file.import_seconds
        seeds.seed = seed
        if not own_heap:
            keep_freed_memory()

    def _measure(self, workload: Workload) -> None:
        if hasattr(self, "_workload"):
            raise RuntimeError("the kind handed over a second workload for one case")
        self._workload = workload
        self._set_up_seconds = time.perf_counter() - benchmark_file.import_seconds - self._started
        gc.freeze()
        if self._layout is not None:
            self._padding += shuffle_heap(self._layout + 1)
        self.serve(first_answer={"value": None})

    def _next_case(self) -> Case:
        """Reply to ``tear_down``, take the next case's log, and return that case."""
        del self._workload
        with _until_supervisor_goes():
            self._channel.send({"value": _tear_down_answer()})
            self._channel.receive()
            for ours in (1, 2, self._log):
                os.dup2(self._channel.descriptors[0], ours)
            os.close(self._channel.descriptors[0])
            self._channel.send({"value": None})
            request = self._channel.receive()
        self._start(request["layout"], request["own_heap"], request["seed"], request["tuning"])
        return Case.from_json(request["case"])

    def _enter(self, kind: Json, code: Json) -> Cases:
        """Put this side's code on the path, and return the kind's module of cases."""
        self._code = Code(**code)
        self._kind = import_kind(**kind)
        imports.enter(self._code)
        return cast(Cases, importlib.import_module(self._kind.cases))

    @contextlib.contextmanager
    def _running(self, kind: Json, code: Json, fields: Json) -> Iterator[tuple[Cases, Case]]:
        """Enter a case. If it raises after importing the wrong copy, report that instead."""
        module, case = self._enter(kind, code), Case.from_json(fields)
        torch.set_num_threads(case.threads)
        seeds.seed_everything()
        try:
            yield module, case
        except MemoryError:
            raise
        except Exception:
            imports.check_origins(self._code)
            raise

    def _failure(self, error: BaseException) -> Json:
        """Return the answer to a request that raised."""
        self._reserve.close()
        if isinstance(error, Skipped | UncountableError):
            status, reason = "skipped", failures.shorten(str(error)) or Reason.NOT_GIVEN()
            code = code_of(error.args[0]) if error.args else None
        else:
            with contextlib.suppress(OSError, MemoryError):
                os.write(self._log, traceback.format_exc().encode(errors="backslashreplace"))
            status, reason = "failed", failures.describe(error)
            code = code_of(reason)
            if hasattr(self, "_code"):
                reason += failures.missing_data_advice(error, self._code)
        return {"status": status, "reason": reason, "code": code and code.name}
