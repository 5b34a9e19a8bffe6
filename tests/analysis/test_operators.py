from benchgate.analysis.operators import explain


def named(base, head):
    return [change.name for change in explain("id", base, head, added_seconds=1.0).changes]


def test_operators_that_moved_are_listed_with_the_greatest_cost_first():
    base = {"mm": (1, 1.0), "add": (1, 0.1), "relu": (1, 0.5)}
    head = {"mm": (1, 1.3), "add": (2, 0.2), "relu": (1, 0.55), "sort": (1, 0.6)}
    assert named([base] * 3, [head] * 3) == ["sort", "mm", "add"]


def test_time_that_moved_in_only_some_turns_is_not_blamed():
    calm, disturbed = {"mm": (1, 1.0)}, {"mm": (1, 9.0)}
    assert named([calm] * 3, [disturbed, calm, disturbed]) == []


def test_a_slowdown_outside_any_operator_points_to_the_code_around_them_in_any_language():
    assert explain("id", [{}], [{}], 1.0).note.endswith("look at the code around them.")
