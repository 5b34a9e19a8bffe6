"""Slowdowns whose true size is known."""

import time

import workloads
from planted import PLANTED

_GAP = 2e-6
"""A longer pause between two calls is the harness's, and no part of either."""


def make(name):
    """Give a workload's callable, with the slowdown that this commit plants in it.

    Every call reads the clock, on both sides. A planted one runs up a debt, a share of the time
    that its calls took, and spins it off. So the true ratio is known whatever the machine's speed.
    """
    work = getattr(workloads, name)()
    share, every = PLANTED.get(name, (0.0, 1))
    clock = time.perf_counter
    owed, calls, last = 0.0, 0, 0.0

    def call():
        nonlocal owed, calls, last
        start = clock()
        work()
        end = clock()
        owed += share * (end - (last if start - last < _GAP else start))
        calls += 1
        last = end
        if calls % every == 0 and owed > 0:
            due = end + owed
            while (last := clock()) < due:
                pass
            owed = max(due - last, -_GAP)

    return call
