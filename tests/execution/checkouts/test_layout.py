from pathlib import Path

import pytest

from benchgate.execution.checkouts.layout import import_paths, shared_paths, top_level_names
from benchgate.records.suite import Entry, Suite


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_declared_folders_come_before_src_and_the_root(tmp_path):
    touch(tmp_path, "src/a.py", "python/b.py")
    expected = [tmp_path / "python", tmp_path / "src", tmp_path]
    assert import_paths(tmp_path, ["python", "absent"]) == list(map(str, expected))


def test_the_projects_modules_are_found_off_the_import_paths_too(tmp_path):
    touch(tmp_path, "flat.py", "libs/core/deep/__init__.py", "sub/beside.py", "sub/cases.py")
    names = top_level_names(tmp_path, [str(tmp_path)], 3, [Path("sub/cases.py")])
    assert names == {"flat": ".", "deep": "libs/core", "beside": "sub"}


@pytest.mark.parametrize(
    "name",
    [
        "src/acme/logging/__init__.py",
        "__main__.py",
        "benchmarks/torch/__init__.py",
        "third_party/numpy/__init__.py",
    ],
)
def test_a_namesake_of_a_dependency_is_not_taken_for_the_project(tmp_path, name):
    touch(tmp_path, name)
    assert top_level_names(tmp_path, [str(tmp_path)], 3) == {}


@pytest.mark.parametrize(
    ("file", "declared", "shared"),
    [
        ("benchmarks/ops.py", (), "benchmarks"),
        ("benchmarks/ops.py", ("benchmarks",), "benchmarks/ops.py"),
        ("kernels/ops.py", (), "kernels/ops.py"),
        ("ops.py", (), "ops.py"),
    ],
)
def test_siblings_are_shared_only_in_a_folder_of_benchmarks(tmp_path, file, declared, shared):
    entries = (Entry("function", {"path": file}, "suite.yaml:1"),)
    suite = Suite("suite", tmp_path / "suite.yaml", entries, import_paths=declared)
    assert shared_paths(suite, [tmp_path]) == [str(tmp_path / shared)]


def test_a_folder_that_may_not_be_entered_is_passed_over(tmp_path):
    touch(tmp_path, "flat.py")
    (tmp_path / "volume").mkdir(mode=0)
    assert top_level_names(tmp_path, [str(tmp_path)], 3) == {"flat": "."}
