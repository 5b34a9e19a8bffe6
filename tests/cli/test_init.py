import re

import pytest

from benchgate.cli.init import init
from benchgate.errors import InputError
from benchgate.kinds.function import KIND, cases
from benchgate.suite.loading import load_suite


def test_the_starter_suite_expands_and_the_next_commands_name_it(tmp_path, capsys):
    init(tmp_path / "my project")
    suite = load_suite(tmp_path / "my project/benchmarks/suite.yaml")
    assert suite.name == "my project"
    options = KIND.options(path=suite.path.parent / suite.entries[0].options["path"])
    assert {case.name for case in cases.expand(options, suite.path.parent)} == {"softmax", "matmul"}
    assert f"benchgate run '{suite.path}'" in capsys.readouterr().out


@pytest.mark.parametrize(("branch", "base"), [("master", "master"), ("trunk", "HEAD")])
def test_the_next_comparison_names_a_ref_that_exists(project, capsys, branch, base):
    project.commit()
    project.git("branch", "--move", branch)
    init(project.folder)
    assert capsys.readouterr().out.endswith(f"--base {base}\n")


def test_every_commented_option_is_valid(tmp_path):
    init(tmp_path)
    path = tmp_path / "benchmarks/suite.yaml"
    path.write_text(re.sub(r"(?m)^# (?= *\w+:)", "", path.read_text()))
    assert load_suite(path).targets["h100"].shards == 2


def test_an_existing_file_is_kept(tmp_path, capsys):
    (tmp_path / "benchmarks").mkdir()
    (tmp_path / "benchmarks/ops.py").write_text("mine")
    init(tmp_path)
    assert (tmp_path / "benchmarks/ops.py").read_text() == "mine"
    assert "Kept" in capsys.readouterr().out


def test_a_folder_that_cannot_be_written_is_bad_input(tmp_path):
    (tmp_path / "benchmarks").touch()
    with pytest.raises(InputError, match="cannot write"):
        init(tmp_path)
