import pytest

from benchgate.execution.checkouts.line_matching import LineMatching
from benchgate.records.profile import Frame


@pytest.fixture
def match(tmp_path):
    def frames(side, files):
        (tmp_path / side).mkdir()
        for name, text in files.items():
            (tmp_path / side / name).write_bytes(text.encode())
            for number, _ in enumerate(text.splitlines(), 1):
                yield Frame(f"{tmp_path}/{side}/{name}", "f", number)

    def match(base, head):
        """Give head's place for each of base's lines, and head's changed lines."""
        before, after = [*frames("base", base)], [*frames("head", head)]
        found = LineMatching((f"{tmp_path}/base", f"{tmp_path}/head"), before, after)
        places = [(found.name(f.file), f.line) for f in map(found.in_head, before)]
        return places, [found.source(frame) for frame in after if found.changed(frame)]

    return match


def test_lines_that_shift_or_change_their_endings_are_the_same_lines(match):
    found = match({"a": "x()\ny()\n"}, {"a": "\ufeffnew()\r\nx()\r\ny()\r\n"})
    assert found == ([("a", 2), ("a", 3)], ["new()"])


def test_code_that_moves_to_another_file_is_not_new(match):
    assert match({"a": "x()\n"}, {"a": "", "b": "x()\n"}) == ([("b", 1)], [])


def test_an_edited_line_is_matched_with_its_likest(match):
    places, changed = match({"a": "y = f(x)\n"}, {"a": "log(now)\ny = f(x, 2)\n"})
    assert (places, changed) == ([("a", 2)], ["log(now)", "y = f(x, 2)"])


def test_a_deleted_line_has_no_line_in_head(match):
    assert match({"a": "x()\ny()\n"}, {"a": "y()\n"}) == ([("a", -1), ("a", 1)], [])


@pytest.mark.parametrize(
    ("text", "governs"),
    [
        ("if a:\n    work()\n", True),
        ("if a:\n    pass\nelse:\n    work()\n", True),
        ("if a:\n    return\nwork()\n", True),
        ("if a:\n    log()\nwork()\n", False),
    ],
)
def test_a_branch_governs_what_it_encloses_or_can_jump_past(tmp_path, text, governs):
    (file := tmp_path / "a.py").write_text(text)
    branch, work = (Frame(str(file), "f", line) for line in (1, text.count("\n")))
    assert LineMatching(("/base", str(tmp_path)), (), ()).governs(branch, work) is governs
