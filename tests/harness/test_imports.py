import importlib
import importlib.util
import sys

import pytest

from benchgate.harness.benchmark_file import run_file
from benchgate.harness.imports import WrongCopyError, check_origins, enter
from benchgate.harness.side_code import Code


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Also undoes what entering a side does to this process."""
    monkeypatch.chdir(tmp_path)
    for name in ("path", "meta_path", "argv"):
        monkeypatch.setattr(sys, name, list(getattr(sys, name)))
    by_path = importlib.util.spec_from_file_location
    monkeypatch.setattr(importlib.util, "spec_from_file_location", by_path)

    def write(name, text=""):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    write("base/README")
    yield write
    for name in ("widget", "benchgate_widget"):
        sys.modules.pop(name, None)


@pytest.fixture
def base(tmp_path):
    return Code(str(tmp_path / "base"), [str(tmp_path / "base")], [str(tmp_path / "head")])


def test_a_path_into_the_other_side_leads_to_this_sides_copy(write, base):
    own, other = write("base/lib/widget.py"), write("head/lib/widget.py")
    enter(base)
    sys.path.insert(0, str(other.parent))
    assert importlib.import_module("widget").__file__ == str(own)
    assert check_origins(base) == [str(own)]


def test_a_module_that_only_the_other_side_has_cannot_be_imported(write, base):
    enter(base)
    sys.path.insert(0, str(write("head/widget.py").parent))
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("widget")


def test_a_copy_that_was_imported_first_is_named(write, base):
    write("base/widget.py")
    sys.path.insert(0, str(write("head/widget.py").parent))
    importlib.import_module("widget")
    enter(base)
    with pytest.raises(WrongCopyError, match=r"head/widget\.py"):
        check_origins(base)


def test_an_environment_inside_another_copy_is_not_part_of_the_project(write, base):
    installed = write("head/.venv/lib/site-packages/widget.py")
    enter(base)
    sys.path.append(str(installed.parent))
    assert importlib.import_module("widget").__file__ == str(installed)
    assert check_origins(base) == []


def test_a_benchmark_file_may_be_named_after_what_it_measures(write, base):
    write("base/widget.py", "SIDE = 'base'")
    enter(base)
    assert run_file(write("head/perf/widget.py", "from widget import SIDE")).SIDE == "base"
