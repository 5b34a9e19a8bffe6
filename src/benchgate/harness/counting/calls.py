"""From a counter that starts and stops to the instructions of one call."""

import abc
import dataclasses
import gc
import itertools
import resource
import time
from collections.abc import Callable

from benchgate.harness.workload import Count

_WARMUP_CALLS = 3
"""TorchScript profiles its first calls, and optimizes after them."""
_BLOCKS = 3
_BLOCK_SIZES = ((100, 1_000_000), (10, 30_000_000))
"""The calls in a block, for a call of up to so many instructions; above that, one.

Never chosen by the clock: counts drift from call to call, so every run must take the same calls.
"""
_OTHERS_SHARE = 0.02
_OTHERS_SECONDS = 0.001


class UncountableError(Exception):
    """There is no counter, or a count would mislead. The message says which."""


class BlockCounter(abc.ABC):
    """What both counters share."""

    block_calls: int | None = None
    """Set where another process has chosen the size of a block, which this one must match."""

    @abc.abstractmethod
    def arm(self) -> None: ...

    @abc.abstractmethod
    def start(self) -> None: ...

    @abc.abstractmethod
    def stop(self) -> None: ...

    @abc.abstractmethod
    def take(self, calls: int = 1) -> Count: ...

    def count_calls(self, call: Callable[[], object]) -> Count:
        """Take the least of a few blocks, as the first also pays for caches that fill."""
        for _ in range(_WARMUP_CALLS):
            call()
        gc.collect()
        self.arm()
        self._run(call, 1)
        one = self.take().instructions
        calls = self.block_calls or next((n for n, most in _BLOCK_SIZES if one <= most), 1)
        blocks = []
        own = others = 0.0
        for _ in range(_BLOCKS):
            own, others = own - time.thread_time(), others - _others_seconds()
            self._run(call, calls)
            own, others = own + time.thread_time(), others + _others_seconds()
            blocks.append(self.take(calls))
        if others > max(_OTHERS_SECONDS, _OTHERS_SHARE * own):
            raise UncountableError(
                "other threads or processes did some of its work, and only the caller's is counted"
            )
        least = min(blocks, key=lambda block: block.instructions)
        return dataclasses.replace(least, block_calls=calls)

    def _run(self, call: Callable[[], object], calls: int) -> None:
        turns, stop = itertools.repeat(None, calls), self.stop
        self.start()
        for _ in turns:
            call()
        stop()


def _others_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() - time.thread_time() + children.ru_utime + children.ru_stime
