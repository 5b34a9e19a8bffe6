import inspect
import time
from collections import Counter

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.harness.profiling.charging import alive_at_peak, profile_counts, profile_time
from benchgate.records.profile import project_part


def by_line(profile, name, function):
    """Give the values by their line's place in the function, whose own line is 0."""
    first, totals = inspect.getsourcelines(function)[1], Counter()
    for stack, value in profile.by_stack(name, lambda frame: frame):
        totals[project_part(stack)[-1].line - first if project_part(stack) else None] += value
    return totals


def test_an_infix_operator_and_a_sleep_are_charged_to_their_own_lines():
    x = torch.ones(1200, 1200)  # Its product must outlast a wait for a core on another line.

    def call():
        y = x @ x
        len(y)
        time.sleep(0.05)

    seconds = by_line(profile_time(call, 1, [__file__], gpu=False, once=False), "time", call)
    assert [line for line, _ in seconds.most_common(2)] in ([3, 1], [1, 3])
    assert seconds[3] >= 0.049


def test_a_backward_pass_is_charged_to_its_forward_operator():
    x = torch.ones(1000, requires_grad=True)

    def call():
        y = x[:10]
        loss = y.sum()
        torch.autograd.grad(loss, x)

    assert by_line(profile_counts(call, [__file__]), "allocated_bytes", call)[1] == 4000


def test_the_peak_is_charged_to_what_is_alive_in_it_whether_torchs_or_pythons():
    def call():
        gone = torch.ones(1 << 18)
        del gone
        tensor = torch.ones(1 << 19)
        data = bytearray(1 << 22)
        return len(tensor) + len(data)

    held = by_line(profile_counts(call, [__file__]), "peak_memory", call)
    assert [round(held[line] / 2**20) for line in (1, 3, 4)] == [0, 2, 4]


@settings(derandomize=True)
@given(st.lists(st.integers(-50, 50)))
def test_what_is_alive_at_the_peak_adds_up_to_it(sizes):
    changes, level, peak = [], 0, 0
    for moment, size in enumerate(sizes):
        changes.append((moment, size := max(size, -level), None, (moment % 3,)))
        peak = max(peak, level := level + size)
    assert sum(alive_at_peak(changes).values()) == peak
