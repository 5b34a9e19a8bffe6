import pytest

from benchgate.harness.side_code import Code
from benchgate.kinds.command.running.places import own_command, own_variables


@pytest.fixture
def sides(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    base, head = (tmp_path / ".benchgate" / "checkouts" / name for name in ("base", "head"))
    (base / "lib").mkdir(parents=True)
    return Code(str(base), [], foreign=[str(head), str(tmp_path)]), base, head, tmp_path


def test_paths_in_other_copies_become_this_sides(sides):
    code, base, head, tree = sides
    argv = [f"{tree}/build/gemm", f"--lib={head}/lib", f"{tree}/ignored.bin"]
    assert own_command(code, argv) == [f"{base}/build/gemm", f"--lib={base}/lib", argv[2]]
    assert own_variables(code, {"P": f"{tree}/lib:/opt"}) == {"P": f"{base}/lib:/opt"}


def test_an_environment_and_our_own_files_are_no_part_of_a_copy(sides):
    code, *_, tree = sides
    (tree / ".venv").mkdir()
    (tree / ".venv" / "pyvenv.cfg").touch()
    for program in (f"{tree}/.venv/bin/python", f"{tree}/.benchgate/cache/client"):
        assert own_command(code, [program]) == [program]
