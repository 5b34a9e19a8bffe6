"""The process that runs user code: it expands a suite or measures one case, as it is told."""

import contextlib
import faulthandler
import functools
import gc
import mmap
import os
import socket
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from benchgate.authoring import Skipped, declared_cases
from benchgate.harness import counting, imports
from benchgate.harness.counting.calls import BlockCounter, UncountableError
from benchgate.harness.seeds import seed_everything
from benchgate.harness.serving import failures, temporary
from benchgate.harness.serving.channel import Channel
from benchgate.harness.timing import turns
from benchgate.harness.timing.cpu_clock import pin
from benchgate.harness.timing.heap import keep_freed_memory, shuffle_heap
from benchgate.harness.workload import Plan, Workload
from benchgate.kinds import Countable, Prebuilt, load_kind, load_options
from benchgate.records.case import Case
from benchgate.records.limits import MAX_CASES

_PRELOADED = ("torch", "benchgate")
_RESERVE_BYTES = 16 << 20


def serve(descriptor: int) -> None:
    channel = Channel(socket.socket(fileno=descriptor))
    # A benchmark's own workers must not hold the socket open, or its crash would look like a hang.
    os.register_at_fork(after_in_child=channel.close)
    log = os.dup(2)  # A benchmark may close or redirect standard error.
    faulthandler.enable(log)
    # Never touched. Under a limit on its size, a case can leave no room to say what happened.
    reserve = mmap.mmap(-1, _RESERVE_BYTES, mmap.MAP_PRIVATE)
    child = _Child(channel)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            request = channel.receive()
            try:
                answer = {"value": getattr(child, request.pop("op"))(**request)}
            except BaseException as error:
                reserve.close()
                answer = _without_value(error, log)
            channel.send(answer)
    os._exit(0)


def _without_value(error: BaseException, log: int) -> dict[str, Any]:
    if isinstance(error, Skipped | UncountableError):
        return {
            "status": "skipped",
            "reason": failures.shorten(str(error)) or "no reason was given",
        }
    with contextlib.suppress(OSError, MemoryError):
        os.write(log, traceback.format_exc().encode(errors="backslashreplace"))
    return {
        "status": "failed",
        "reason": failures.describe(error),
        "wrong_code": isinstance(error, imports.WrongCopyError),
        "out_of_memory": failures.is_out_of_memory(error),
    }


class _Child:
    _workload: Workload

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def expand(
        self,
        code: dict[str, Any],
        kind: str,
        options: dict[str, Any],
        folder: str,
        most: int = MAX_CASES,
    ) -> list[Case] | int:
        """Give only their number, if the file declares more than ``most`` cases."""
        imports.enter(imports.Code(**code))
        module = load_kind(kind)
        seed_everything()
        cases = module.expand(load_options(kind)(**options), Path(folder))
        gc.disable()  # Collections would find nothing, and take a fifth of a long listing.
        return declared if (declared := declared_cases()) > most else list(cases)

    def prebuild(self, code: dict[str, Any], kind: str, cases: list[dict[str, Any]]) -> None:
        imports.enter(imports.Code(**code))
        module = load_kind(kind)
        assert isinstance(module, Prebuilt)
        module.prebuild([Case(**fields) for fields in cases])

    def pilot(self, case: dict[str, Any], code: dict[str, Any], cores: list[int]) -> Any:
        known = set(sys.modules)
        self._prepare(case, code)
        plan = self._workload.pilot(cores)
        wanted = {*_PRELOADED, *self._code.libraries}
        return {
            "plan": plan,
            "modules": [
                n for n in list(sys.modules) if n not in known and n.split(".")[0] in wanted
            ],
            "files": imports.check_origins(self._code),
        }

    def warm(
        self, case: dict[str, Any], code: dict[str, Any], plan: dict[str, Any], layout: int
    ) -> None:
        self._padding = shuffle_heap(layout)
        # What the parent has imported since the pilot may include a copy of the project.
        preloaded = not sys.modules.keys().isdisjoint(code["packages"])
        self._prepare(case, code)
        if preloaded:
            imports.check_origins(self._code)
        self._padding += shuffle_heap(layout + 1)
        self._workload.warm(Plan(**plan))

    def pin(self, cores: list[int]) -> None:
        pin(cores)

    def sample(self, loops: int, count: int) -> Any:
        taken = [self._workload.sample(loops) for _ in range(count)]
        return [*taken, self._workload.finish()]

    def take_turns(self, loops: int, count: int, first: bool, peer_to_stop: int | None) -> Any:
        with socket.socket(fileno=self._channel.descriptors[0]) as connection:
            connection.settimeout(None)  # The benchmark may have set a default.
            baton = turns.Baton(connection, peer_to_stop)
            sample = functools.partial(self._workload.sample, loops)
            try:
                return [*turns.take_turns(sample, count, baton, first), self._workload.finish()]
            except turns.PeerGoneError:
                return []  # The peer's own answer, or its death, says what went wrong.

    def profile(self, loops: int) -> Any:
        return self._workload.profile(loops)

    def find_launch(self, folder: str) -> Any:
        temporary.leave()  # The launch has our variables, and outlives our folder.
        return counting.find_launch(folder)

    def count(self, case: dict[str, Any], code: dict[str, Any], block_calls: int | None) -> Any:
        counter = counting.current_counter()
        if not isinstance(counter, BlockCounter):
            raise RuntimeError("the instruction counter that the probe found has gone")
        counter.block_calls = block_calls
        with self._entered(case, code) as entered:
            kind = load_kind(entered.kind)
            assert isinstance(kind, Countable)
            counts = dict(kind.count(entered, counter))
        files = imports.check_origins(self._code)
        return {"source": counter.source, "counts": counts, "files": files}

    def _prepare(self, case: dict[str, Any], code: dict[str, Any]) -> None:
        keep_freed_memory()
        with self._entered(case, code) as entered:
            self._workload = load_kind(entered.kind).prepare(entered)
        gc.freeze()

    @contextlib.contextmanager
    def _entered(self, fields: dict[str, Any], code: dict[str, Any]) -> Iterator[Case]:
        case = Case(**fields)
        self._code = imports.Code(**code)
        imports.enter(self._code)
        torch.set_num_threads(case.threads)
        seed_everything()
        try:
            yield case
        except MemoryError:
            raise
        except Exception:
            # Another copy of the code may be why it raised, and that must not pass for "new".
            imports.check_origins(self._code)
            raise
