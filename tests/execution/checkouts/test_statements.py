import textwrap

import pytest

from benchgate.execution.checkouts.statements import changed_statements

BASE = """
LIMIT = 1
def step(x):
    "Old words."
    if x:
        x = scale(x, 2)
    return x
"""


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("scale(x, 2)", "scale(x, 3)", [[6]]),
        ("scale(x, 2)", "scale(\n            x, 3)", [[6, 7]]),
        ("if x:", "if x > 1:", [[5]]),
        ("scale(x, 2)", "scale(\n            x,\n            2,  # Twice.\n        )", []),
        ("Old words", "New words", []),
        ("LIMIT = 1", "LIMIT = 2", []),
        ("    return x", "    raise ValueError(x)", []),
        ("return x", "return (", []),
    ],
)
def test_only_work_that_changed_in_a_function_is_listed(tmp_path, old, new, changed):
    (tmp_path / "base.py").write_text(textwrap.dedent(BASE))
    (tmp_path / "head.py").write_text(textwrap.dedent(BASE.replace(old, new)))
    found = changed_statements(tmp_path / "base.py", tmp_path / "head.py")
    assert [list(statement.lines) for statement in found] == changed
