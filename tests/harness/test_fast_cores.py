import pytest

from benchgate.harness import fast_cores


@pytest.mark.parametrize(
    ("listed", "allowed", "fast"),
    [
        ("0-3,6\n", range(2, 9), {2, 3, 6}),
        ("0-3\n", [8, 9], {8, 9}),
        (None, [0, 1], {0, 1}),
    ],
    ids=["hybrid", "only slow cores allowed", "not hybrid"],
)
def test_performance_cores_are_chosen_where_there_are_any(
    monkeypatch, tmp_path, listed, allowed, fast
):
    monkeypatch.setattr(fast_cores, "_LIST", tmp_path / "cpus")
    if listed:
        (tmp_path / "cpus").write_text(listed)
    assert fast_cores.fast_cores(allowed) == fast
