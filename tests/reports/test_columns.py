import pytest

from benchgate.records.metric import TIME
from benchgate.reports import units


@pytest.mark.parametrize(
    ("verdict", "base", "head", "ratio", "row"),
    [
        ("unchanged", 4.84e-3, 4.45e-3, 1.011, "≈4.84 ms ≈4.45 ms 1.011×"),
        ("regressed", 618e-9, 615e-9, 1.395, "≈618 ns ≈615 ns 1.395×"),
    ],
)
def test_values_that_do_not_divide_to_the_ratio_are_marked_and_explained(
    records, shown, verdict, base, head, ratio, row
):
    for text in shown(records.pr([records.comparison("a", verdict, ratio, base=base, head=head)])):
        assert row in text
        assert "one side's own median" in text
    assert units.levels(base, head, ratio, TIME).endswith("(each side's own median)")


def test_values_that_agree_with_the_ratio_need_no_note(shown, pr_run):
    assert not any("≈" in text or "median" in text for text in shown(pr_run))
