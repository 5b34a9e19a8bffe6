"""From a counter that starts and stops to the instructions of one call."""

import dataclasses
import gc
import itertools
import resource
import time
from collections.abc import Callable

from benchgate.authoring import Timed
from benchgate.harness.workload import Count, Counter

_WARMUP_CALLS = 3
"""Calls before any are counted. TorchScript profiles its first calls, and then optimizes."""
_BLOCKS = 3
_BLOCK_SIZES = ((100, 1_000_000), (10, 30_000_000))
"""Pairs of a block's calls and the most instructions a call for it. Larger calls go singly.

The clock has no say in this: counts drift from call to call, so every run must take the same calls.
"""
_OTHERS_SHARE = 0.02
_OTHERS_SECONDS = 0.001


class UncountableError(Exception):
    """There is no counter, or a count would mislead. The message says which."""


class BlockCounter(Counter):
    """What callgrind and the hardware counters share: warming up, and counting blocks of calls."""

    block_calls: int | None = None
    """Set where another process has chosen the size of a block, which this one must match."""

    def count_calls(self, call: Callable[[], object]) -> Count:
        def block(calls: int) -> None:
            repeats, stop = itertools.repeat(None, calls), self.stop
            self.start()
            for _ in repeats:
                call()
            stop()

        def prepared_block(calls: int) -> None:
            assert isinstance(call, Timed)
            for _ in range(calls):
                ready = call.prepare()
                self.start()
                ready()
                self.stop()

        for _ in range(_WARMUP_CALLS):
            call()
        return self._least_block(prepared_block if isinstance(call, Timed) else block)

    def count_loop(self, run: Callable[[int], object]) -> Count:
        def block(calls: int) -> None:
            self.start()
            run(calls)
            self.stop()

        run(_WARMUP_CALLS)
        full = self._least_block(block)
        block(0)
        entry = self.take(full.block_calls or 1)
        net = {name: own - entry.functions.get(name, 0) for name, own in full.functions.items()}
        return dataclasses.replace(
            full,
            instructions=max(0, round(full.instructions - entry.instructions, 2)),
            allocator=full.allocator and max(0, round(full.allocator - (entry.allocator or 0), 2)),
            functions={name: own for name, own in net.items() if own > 0},
        )

    def _least_block(self, block: Callable[[int], None]) -> Count:
        """Count a few blocks and return the smallest, since the first also pays to fill caches."""
        gc.collect()
        gc.freeze()  # As when timing, keep the collector from scanning set-up's objects.
        self.arm()
        block(1)
        one = self.take().instructions
        calls = self.block_calls or next((n for n, most in _BLOCK_SIZES if one <= most), 1)
        counts = []
        own = others = 0.0
        for _ in range(_BLOCKS):
            # Read this thread's clock outermost, or a delay between reads would look like help.
            own_before, all_before = time.thread_time(), _all_seconds()
            block(calls)
            all_spent, own_spent = _all_seconds() - all_before, time.thread_time() - own_before
            own, others = own + own_spent, others + all_spent - own_spent
            counts.append(self.take(calls))
        if others > max(_OTHERS_SECONDS, _OTHERS_SHARE * own):
            raise UncountableError(
                "other threads or processes did some of its work, and only the caller's is counted"
            )
        least = min(counts, key=lambda count: count.instructions)
        return dataclasses.replace(least, block_calls=calls)


def _all_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
