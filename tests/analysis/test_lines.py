import numpy as np
import pytest

from benchgate.analysis.lines import Sides, grown_lines, scaled, with_page_faults, without_overhead
from benchgate.records.profile import Frame

MAIN, WRAPPER, WORK, OTHER = (Frame("a.py", name, 1) for name in ("main", "wrap", "work", "other"))


class Sources:
    def __init__(self, *changed):
        self.changed = changed.__contains__

    def source(self, frame):
        return frame.function

    def name(self, file):
        return file


def sides(base, head):
    return Sides(*({s: np.ones(4) * v for s, v in side.items()} for side in (base, head)))


def grown(base, head, *changed):
    runs = [{s[: n + 1]: 1 for s in side for n in range(len(s))} for side in (base, head)]
    lines = grown_lines(sides(base, head), sides(*runs), Sources(*changed), added=1)
    return [(line.function, pytest.approx(line.head - line.base)) for line in lines]


def test_old_work_behind_a_new_wrapper_is_not_new():
    base, head = {(MAIN, WORK): 10}, {(MAIN, WRAPPER, WORK): 10, (MAIN, OTHER): 1}
    assert grown(base, head, WRAPPER, OTHER) == [("other", 1)]


def test_a_new_call_of_old_code_is_charged_to_the_call():
    base = {(MAIN, WORK): 10}
    assert grown(base, base | {(OTHER, WORK): 10}, OTHER) == [("other", 10)]


def test_an_untouched_line_that_became_slower_is_charged_itself():
    assert grown({(MAIN, WORK): 10}, {(MAIN, WORK): 11}) == [("work", 1)]


def test_a_line_that_was_slower_in_only_some_turns_is_not_blamed():
    assert grown({(WORK,): np.array([1, 9, 1, 9])}, {(WORK,): np.array([8, 2, 8, 2])}) == []


def test_the_profilers_cost_is_taken_from_the_lines_that_have_its_events():
    times = {(WORK,): 0.010, (OTHER,): 0.003}
    events = {(OTHER,): 0.0015}
    found = without_overhead(sides(times, times), sides(events, events), [np.ones(4) * 0.011] * 2)
    assert [found.head[stack][0] for stack in times] == pytest.approx([0.010, 0.001])


def test_an_edited_line_that_calls_other_old_code_is_charged_for_it():
    assert grown({(MAIN, WORK): 1}, {(MAIN, WORK): 1, (MAIN, OTHER): 2}, MAIN) == [("main", 2)]


def test_page_faults_go_to_the_line_that_allocates_more():
    times = sides({(WORK,): 5, (OTHER,): 1}, {(WORK,): 5, (OTHER,): 2})
    allocated = sides({(WORK,): 9000}, {(WORK,): 9000, (OTHER,): 4096})
    assert with_page_faults(times, allocated, added=4).head[OTHER, Frame("", "page faults")][0] == 3


def test_the_profilers_cost_in_a_tiny_base_does_not_shrink_heads_lines():
    profiled = sides({(MAIN,): 3e-6}, {(MAIN,): 3e-6, (MAIN, WORK): 3e-4})
    assert scaled(profiled, 1e-7, 1.5e-4).head[MAIN, WORK] == pytest.approx(1.5e-4, rel=0.03)
