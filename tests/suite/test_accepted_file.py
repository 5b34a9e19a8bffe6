from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.errors import InputError
from benchgate.records.acceptance import ACCEPTED_FILE, Acceptance
from benchgate.suite.accepted_file import entries_text, parse_entries, with_entries

TYPED = "- case: ops::add(n=8)\n  limit: 1.5\n  reason: Checks its bounds\n  base: 0123456\n"
ENTRY = Acceptance(case="ops::add(n=8)", limit=1.5, reason="Checks its bounds", base="0123456")
OTHER = replace(ENTRY, run="later")
SAVED = [TYPED, "\ufeff" + TYPED.replace("\n", "\r\n"), f"# Ours\n\n---\n{TYPED}".rstrip()]


@pytest.mark.parametrize("text", SAVED)
def test_a_file_as_people_save_it_is_read_and_added_to_with_its_text_kept(tmp_path, text):
    (tmp_path / ACCEPTED_FILE).write_bytes(text.encode())
    after = with_entries(tmp_path, [OTHER])
    assert after.startswith(text.encode())
    assert parse_entries(after) == [ENTRY, OTHER]


@pytest.mark.parametrize("data", [b"[]", TYPED.encode("utf-16")])
def test_a_file_that_cannot_be_added_to_is_left_as_it_is(tmp_path, data):
    (tmp_path / ACCEPTED_FILE).write_bytes(data)
    with pytest.raises(InputError, match="cannot add to"):
        with_entries(tmp_path, [OTHER])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("limit: 1.5", "limit: 50%", r':2: limit must be a number .*"50%"'),
        ("limit: 1.5", "limt: 1.5", r':2: unknown key "limt"; did you mean "limit"'),
        ("limit: 1.5", "ratio: 1.5", r':1: an entry needs "limit"'),
        ("Checks its bounds", '" "', r":3: the reason is empty"),
        ("- case", "  case", r":1: the file is a list"),
        ("  base", "=======\n  base", r"not valid YAML"),
    ],
)
def test_a_bad_entry_is_refused_by_its_line(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_entries(TYPED.replace(old, new).encode())


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    text=st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1).filter(str.strip),
    limit=st.floats(1e-9, 1e9),
)
def test_what_is_written_is_read_back(text, limit):
    entry = Acceptance(case=text, limit=limit, reason=text, id="1234e56789012345", head="null")
    assert parse_entries(entries_text([entry]).encode()) == [entry]
