from pathlib import Path

import pytest

from benchgate.execution.checkouts.changes import changed_files, changes_on_import

MODULE = '''
"""Words."""
SIZE = 1

class Layer:
    def forward(self, scale=2):
        return 3  # A comment.
'''


@pytest.mark.parametrize(
    ("old", "new", "reaches_importers"),
    [
        ("Words", "Other words", False),
        ("A comment", "Another", False),
        ("return 3", "return 4", False),
        ("SIZE = 1", "SIZE = 2", True),
        ("scale=2", "scale=3", True),
        ("    def", "    @staticmethod\n    def", True),
        ("class Layer:", "class Layer(", True),
    ],
)
def test_only_code_that_runs_at_import_reaches_importers(tmp_path, old, new, reaches_importers):
    (base := tmp_path / "base.py").write_text(MODULE)
    (head := tmp_path / "head.py").write_text(MODULE.replace(old, new))
    assert changes_on_import(base, head) == reaches_importers


def test_edited_added_removed_and_relinked_files_have_changed(tmp_path):
    for side in ("base", "head"):
        (tmp_path / side / "__pycache__").mkdir(parents=True)
        (tmp_path / side / "same").write_text("same")
        (tmp_path / side / f"only in {side}").touch()
        (tmp_path / side / "link").symlink_to(side)
        for name in ("edited", "__pycache__/bytecode"):
            (tmp_path / side / name).write_text(side)
    expected = ["edited", "link", "only in base", "only in head"]
    assert changed_files(tmp_path / "base", tmp_path / "head") == [*map(Path, expected)]
