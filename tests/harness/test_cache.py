import os
import time

from benchgate.harness.cache import prune


def test_files_and_folders_that_no_run_has_used_for_a_week_are_pruned(tmp_path):
    for name, days in {"old": 8, "recent": 6}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "draft").touch()
        (tmp_path / f"{name}.so").touch()
        for entry in tmp_path.glob(f"{name}*"):
            os.utime(entry, (time.time() - days * 24 * 3600,) * 2)
    prune(tmp_path)
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["recent", "recent.so"]
