import pytest

from benchgate.cli.history import report
from benchgate.errors import InputError


def test_a_store_with_no_runs_is_an_error_and_makes_no_site(tmp_path):
    with pytest.raises(
        InputError, match=r"nothing was compared yet: .*mistyped has no run.*backfill"
    ):
        report(str(tmp_path / "mistyped"), tmp_path / "site")
    assert list(tmp_path.iterdir()) == []
