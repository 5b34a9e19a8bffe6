"""A case that runs in several processes, which form a ``torch.distributed`` group.

The case's own process is rank 0. It forks the others, and tells them when to make calls.
"""

import contextlib
import functools
import os
import select
import socket
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

import torch

from benchgate.authoring import Skipped, Timed, skip
from benchgate.errors import InputError
from benchgate.harness import devices
from benchgate.harness.processes import die_with_parent
from benchgate.harness.serving.channel import Channel
from benchgate.harness.serving.failures import describe
from benchgate.harness.timing.cpu_clock import CpuClock, pin
from benchgate.harness.timing.memory import HostMemory
from benchgate.harness.timing.timed_call import TimedCall
from benchgate.records.case import Case

Call = Callable[[], object]

_LAST_WORDS_SECONDS = 0.5
"""How long rank 0 waits, after an error of its own, to hear whether another rank caused it."""


class Group:
    def __init__(self, rank: int, channels: dict[int, Channel]) -> None:
        """``channels`` lead from rank 0 to each other rank, or from another to rank 0."""
        self.rank, self._channels = rank, channels

    def tell(self, op: str, **arguments: Any) -> None:
        for channel in self._channels.values():
            with contextlib.suppress(ConnectionError):  # The next answer says how it died.
                channel.send({"op": op, **arguments})

    def answers(self) -> list[Any]:
        return [self._answer(rank) for rank in self._channels]

    def dismiss(self) -> None:
        self.tell("end")

    def follow(self, call: Call) -> None:
        """Do as rank 0 says, until it ends the case."""
        (channel,), ready = self._channels.values(), call
        channel.send({"value": None})
        while (request := channel.receive())["op"] != "end":
            seconds = None
            if request["op"] == "pin":
                pin(_own_cores(request["cores"], self.rank, request["ranks"]))
            elif request["op"] == "prepare" and isinstance(call, Timed):
                ready = call.prepare()
            elif request["op"] == "call":
                seconds = _timed_calls(ready, request["loops"])
            channel.send({"value": seconds})

    def raise_for_others(self) -> None:
        """Raise if another rank has failed. A collective then fails here too, but says less."""
        ranks = {channel: rank for rank, channel in self._channels.items()}
        while ranks and (ready := select.select([*ranks], [], [], _LAST_WORDS_SECONDS)[0]):
            for channel in ready:
                self._answer(ranks.pop(channel))

    def _answer(self, rank: int) -> Any:
        try:
            answer = self._channels[rank].receive()
        except (EOFError, ConnectionError):
            raise _RankError(f"rank {rank} died; its output is in the log") from None
        if "skip" in answer:
            skip(answer["skip"])
        if "error" in answer:
            raise _RankError(f"on rank {rank}, {answer['error']}")
        return answer["value"]


class _RankError(InputError):
    pass


@contextlib.contextmanager
def start_ranks(case: Case) -> Iterator[Group]:
    """Fork the ranks. Each runs the block with the group initialised, and only rank 0 leaves it."""
    if not torch.distributed.is_available():
        skip("this build of torch has no torch.distributed")
    meeting = Path(tempfile.mkdtemp(), "store").as_uri()
    rank = 0
    channels: dict[int, Channel] = {}
    for other in range(1, case.ranks):
        ours, theirs = socket.socketpair()
        if os.fork() == 0:
            die_with_parent()
            for channel in (Channel(ours), *channels.values()):
                channel.close()
            rank, channels = other, {0: Channel(theirs)}
            break
        theirs.close()
        channels[other] = Channel(ours)
    group = Group(rank, channels)
    try:
        _join(case, rank, meeting)
        yield group
    except BaseException as error:
        if rank:
            _leave(channels[0], error)
        if not isinstance(error, _RankError | Skipped):
            group.raise_for_others()
        raise
    if rank:
        _leave(channels[0], None)
    group.answers()


def _join(case: Case, rank: int, meeting: str) -> None:
    places = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": case.ranks}
    os.environ |= {name: str(number) for name, number in places.items()}
    for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        os.environ.setdefault(name, "lo")
    devices.select(case, rank)
    backend = "nccl" if case.needs_gpu else "gloo"
    torch.distributed.init_process_group(backend, meeting, world_size=case.ranks, rank=rank)


def _leave(channel: Channel, error: BaseException | None) -> NoReturn:
    """Tell rank 0 how this rank ended. If it failed, exit, which ends the others' collectives."""
    with contextlib.suppress(OSError, EOFError):
        if error is None:
            channel.send({"value": None})
            channel.receive()  # Stay until the case is killed, as others may still tear down.
        elif isinstance(error, Skipped):
            channel.send({"skip": str(error)})
        else:
            traceback.print_exception(error)
            channel.send({"error": describe(error)})
    os._exit(0)


class GroupCall(TimedCall):
    """Rank 0's workload. Whenever its call is made, every other rank makes its own."""

    def __init__(
        self,
        case: Case,
        group: Group,
        call: Call,
        memory: HostMemory,
        rates: dict[str, float],
        least_warmup: float,
    ) -> None:
        group.answers()  # Each has set up.
        self._group, self._own = group, call

        def together(ready: Call) -> object:
            with _blaming(group):
                group.tell("call", loops=1)
                returned = ready()
                group.answers()
            return returned

        def prepare() -> Call:
            return functools.partial(together, _prepared(group, call))

        whole = Timed(prepare) if isinstance(call, Timed) else functools.partial(together, call)
        super().__init__(case, whole, memory, rates, least_warmup)

    def pin(self, cores: Sequence[int]) -> None:
        self._group.tell("pin", cores=cores, ranks=self._case.ranks)
        pin(_own_cores(cores, 0, self._case.ranks))
        self._group.answers()

    def _new_clock(self, gpu: bool, background: bool = False) -> CpuClock:
        return _GroupClock(self._own, self._group)


class _GroupClock(CpuClock):
    """Reads the time of the slowest rank."""

    def __init__(self, call: Call, group: Group) -> None:
        super().__init__(call, background=True)
        self._group = group

    def _elapsed(self, loops: int) -> float:
        if isinstance(self._call, Timed):
            return sum(self._slowest(_prepared(self._group, self._call), 1) for _ in range(loops))
        return self._slowest(self._call, loops)

    def _slowest(self, call: Call, loops: int) -> float:
        with _blaming(self._group):
            self._group.tell("call", loops=loops)
            return float(max([_timed_calls(call, loops), *self._group.answers()]))


@contextlib.contextmanager
def _blaming(group: Group) -> Iterator[None]:
    try:
        yield
    except RuntimeError:
        group.raise_for_others()
        raise


def _prepared(group: Group, call: Any) -> Call:
    with _blaming(group):
        group.tell("prepare")
        ready: Call = call.prepare()
        group.answers()
    return ready


def _timed_calls(call: Call, loops: int) -> float:
    synchronize: Call = torch.cuda.synchronize if devices.gpu_in_use() else lambda: None
    synchronize()
    started = time.perf_counter()
    for _ in range(loops):
        call()
    synchronize()
    return time.perf_counter() - started


def _own_cores(cores: Sequence[int], rank: int, ranks: int) -> Sequence[int]:
    """Return a rank's share of the cores, or all of them if there are too few to share."""
    return cores[rank::ranks] if len(cores) >= ranks else cores
