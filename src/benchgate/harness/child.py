"""The process that runs user code: it expands a suite or measures one case, as it is told."""

import contextlib
import faulthandler
import functools
import gc
import os
import socket
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from benchgate.authoring import Skipped
from benchgate.harness import counting, imports, turns
from benchgate.harness.channel import Channel
from benchgate.harness.cores import pin
from benchgate.harness.counting.calls import BlockCounter, UncountableError
from benchgate.harness.memory import shuffle_heap
from benchgate.harness.seeds import seed_everything
from benchgate.harness.workload import Plan, Workload
from benchgate.kinds import Countable, Prebuilt, load_kind, load_options
from benchgate.records.case import Case

_HERE = str(Path(__file__).parent.parent)
_PRELOADED = ("torch.", "benchgate.")


def serve(descriptor: int) -> None:
    channel = Channel(socket.socket(fileno=descriptor))
    # A benchmark's own workers must not hold the socket open, or its crash would look like a hang.
    os.register_at_fork(after_in_child=channel.close)
    faulthandler.enable()
    child = _Child(channel)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            request = channel.receive()
            channel.send(_answer(child, request))
    os._exit(0)


def _answer(child: "_Child", request: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"value": getattr(child, request.pop("op"))(**request)}
    except (Skipped, UncountableError) as skipped:
        return {"status": "skipped", "reason": _encodable(str(skipped)) or "no reason was given"}
    except BaseException as error:
        # Not through sys.stderr, which the benchmark may have closed or replaced.
        os.write(2, _encodable(traceback.format_exc()).encode())
        wrong_code = isinstance(error, imports.WrongCopyError)
        return {"status": "failed", "reason": _encodable(_summary(error)), "wrong_code": wrong_code}


def _encodable(text: str) -> str:
    """A file name can hold lone surrogates, which neither the journal nor Parquet can write."""
    return text.encode(errors="backslashreplace").decode()


def _summary(error: BaseException) -> str:
    """Give the error's first line, and the innermost place in the user's own code."""
    text = f"{type(error).__name__}: {str(error).strip()}".splitlines()[0].removesuffix(": ")[:500]
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith((_HERE, "<", sys.prefix, sys.base_prefix)):
            return f"{text} ({Path(frame.filename).name}:{frame.lineno})"
    return text


class _Child:
    _workload: Workload

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def expand(
        self, code: dict[str, Any], kind: str, options: dict[str, Any], folder: str
    ) -> list[Case]:
        imports.enter(imports.Code(**code))
        module = load_kind(kind)
        seed_everything()
        return list(module.expand(load_options(kind)(**options), Path(folder)))

    def prebuild(self, code: dict[str, Any], kind: str, cases: list[dict[str, Any]]) -> None:
        imports.enter(imports.Code(**code))
        module = load_kind(kind)
        assert isinstance(module, Prebuilt)
        module.prebuild([Case(**fields) for fields in cases])

    def pilot(self, case: dict[str, Any], code: dict[str, Any], cores: list[int]) -> Any:
        known = set(sys.modules)
        self._prepare(case, code)
        plan = self._workload.pilot(cores)
        return {
            "plan": plan,
            "modules": [
                n for n in list(sys.modules) if n.startswith(_PRELOADED) and n not in known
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

    def take_turns(self, loops: int, count: int, first: bool, rival_to_stop: int | None) -> Any:
        with socket.socket(fileno=self._channel.descriptors[0]) as connection:
            baton = turns.Baton(connection, rival_to_stop)
            sample = functools.partial(self._workload.sample, loops)
            try:
                return [*turns.take_turns(sample, count, baton, first), self._workload.finish()]
            except turns.RivalGoneError:
                return []  # The rival's own answer, or its death, says what went wrong.

    def profile(self, loops: int) -> Any:
        return self._workload.profile(loops)

    def find_launch(self, folder: str) -> Any:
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
        except Exception:
            # Another copy of the code may be why it raised, and that must not pass for "new".
            imports.check_origins(self._code)
            raise
