from benchgate.pipeline.expanding import Expansion, with_base_thresholds
from benchgate.records.case import Case


def case(name="add", **fields):
    return Case("function", "ops", name, **fields)


def judged(base, *head):
    return with_base_thresholds(Expansion(list(head), {base.id: base}), 0.02)


def test_head_cannot_loosen_a_case_s_threshold_even_by_changing_its_id():
    heads = case(threshold=0.9), case(threads=2, threshold=0.9), case("renamed", threshold=0.9)
    thresholds = [each.threshold for each in judged(case(threshold=0.05), *heads).cases]
    assert thresholds == [0.05, 0.05, None]


def test_a_new_case_may_be_stricter_than_the_suite():
    assert judged(case(), case("new", threshold=0.01)).cases[0].threshold == 0.01


def test_a_requirement_that_could_hide_a_case_is_warned_of():
    assert judged(case(), case(requires=("h100",))).warnings == ("Head makes add require h100.",)
