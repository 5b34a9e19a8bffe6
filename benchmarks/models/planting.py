"""Slowdowns of a long call whose true size is known."""

import time

import numpy
from planted import PLANTED

_TABLE_BYTES = 128 << 20
_TIMER_SLACK = 60e-6
"""How much longer than it was asked Linux lets a thread sleep."""


def plant(name, work, threaded=False):
    """Return ``work``, followed by the slowdown that this commit plants in it.

    That takes a share of the time that the work just took, so the true ratio is known whatever the
    machine's speed. The time is the thread's own where it works alone, as it may share its core.
    """
    share, made_of = PLANTED.get(name, (0.0, "spin"))
    clock = time.perf_counter if threaded else time.thread_time
    step = _cache_misses() if made_of == "misses" else lambda: None

    def call():
        start = clock()
        answer = work()
        end = clock()
        owed = share * (end - start)
        if made_of == "sleep" and owed > _TIMER_SLACK:
            time.sleep(owed - _TIMER_SLACK)
        else:
            while clock() < end + owed:
                step()
        return answer

    return call


def _cache_misses():
    """Return a short step that reads at random from a table too big for any cache."""
    table = numpy.ones(_TABLE_BYTES // 8)
    draw = numpy.random.default_rng(0)
    return lambda: table[draw.integers(len(table), size=2048)]
