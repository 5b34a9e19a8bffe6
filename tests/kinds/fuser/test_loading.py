import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.errors import InputError
from benchgate.kinds.fuser import loading
from benchgate.kinds.fuser.ir import tidy
from benchgate.kinds.fuser.loading import exported_graphs, find_graph, read_graphs

GRAPH = "graph(%x : Float(2)):\n  %y : Tensor = aten::relu(%x)\n  return (%y)\n"
PREFIX = "[DEBUG graph_fuser.cpp:2406] "
quick = settings(derandomize=True, deadline=None, max_examples=100, database=None)


@pytest.fixture(autouse=True)
def _restore_what_running_a_file_changes(monkeypatch):
    monkeypatch.setattr("sys.argv", [])
    monkeypatch.syspath_prepend("")


def logged(text, prefix=PREFIX):
    return [prefix + line for line in f"<GRAPH_EXPORT>\n{text}</GRAPH_EXPORT>\n".splitlines(True)]


def test_a_module_a_file_a_folder_and_a_log_give_the_same_graph(tmp_path):
    (tmp_path / "ir.py").write_text(f"ir_list = [('a', {GRAPH!r})]")
    (tmp_path / "b.IR").write_bytes(GRAPH.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "c.log").write_bytes(b"\xff\x00\n" + "".join(2 * logged(GRAPH)).encode())
    (tmp_path / "._b.ir").write_bytes(b"\0\5 left by macOS")
    found = {
        name: {key: tidy(text) for key, text in read_graphs(tmp_path / name).items()}
        for name in ("ir.py", "b.IR", ".", "c.log")
    }
    assert found == {
        "ir.py": {"a": GRAPH},
        "b.IR": {"b": GRAPH},
        ".": {"b": GRAPH},
        "c.log": {"c-0": GRAPH, "c-1": GRAPH},
    }
    for name, graphs in found.items():
        assert {key: tidy(find_graph(tmp_path / name, key)) for key in graphs} == graphs
        with pytest.raises(InputError, match='has no graph "other"'):
            find_graph(tmp_path / name, "other")


def test_a_prefix_may_hold_a_time_that_changes_from_line_to_line():
    lines = [f"12:00:{8 + at}Z {line}" for at, line in enumerate(logged(GRAPH))]
    assert [tidy(text) for text in exported_graphs(lines)] == [GRAPH]


def test_a_line_with_only_the_prefix_may_have_lost_its_space():
    lines = [line.rstrip() + "\n" for line in logged(GRAPH + "\n")]
    assert [tidy(text) for text in exported_graphs(lines)] == [GRAPH]


def test_graphs_that_two_processes_wrote_at_once_are_refused():
    one, other = logged(GRAPH, "[0] "), logged(GRAPH.replace("relu", "sin"), "[1] ")
    with pytest.raises(InputError, match=r"line 10 .* two processes wrote at once"):
        list(exported_graphs([*one[:2], *other[:2], *one[2:], *other[2:]]))


def test_a_graph_that_was_cut_short_keeps_its_place_and_spoils_no_other():
    cut = logged(GRAPH)[:2]
    first, second, third = map(tidy, exported_graphs([*cut, *logged(GRAPH), *cut]))
    assert second == GRAPH
    assert first == third == "graph(%x : Float(2)):\n"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.py", "graphs = []", "a.py must define ir_list"),
        ("a.py", "ir_list = ['ab']", r"ir_list\[0\] must be a pair"),
        ("a.py", "ir_list = [('a', 'x'), ('a', 'y')]", 'two different graphs called "a"'),
        ("a.py", "ir_list = [(str(n), '') for n in range(10**4 + 1)]", "more than 10,000"),
        ("a.py", "ir_list = []", "a.py has no graph"),
        ("a.txt", GRAPH, "has no graph; give a .py file"),
    ],
)
def test_a_source_that_cannot_be_used_says_why(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_graphs(tmp_path / name)


def test_a_source_that_is_too_large_or_endless_is_refused_unread(tmp_path):
    for name, mebibytes in {"a.log": 513, "b.ir": 300, "c.ir": 300}.items():
        with (tmp_path / name).open("wb") as sparse:
            sparse.truncate(mebibytes * 2**20)
    os.mkfifo(tmp_path / "pipe")
    for name, message in {"a.log": "512 MiB", ".": "512 MiB", "pipe": "not a file"}.items():
        with pytest.raises(InputError, match=message):
            read_graphs(tmp_path / name)


def test_only_the_start_of_a_huge_file_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "MAX_GRAPH_CHARACTERS", 10)
    (tmp_path / "a.ir").write_text(GRAPH)
    assert len(read_graphs(tmp_path / "a.ir")["a"]) == 11


one_line = st.text(st.characters(exclude_categories=["Cc", "Cs", "Zl", "Zp"]), max_size=30)


@quick
@given(st.lists(st.tuples(one_line, one_line), max_size=4))
def test_every_graph_comes_back_whatever_the_prefix_and_the_noise_between(blocks):
    lines = [line for prefix, noise in blocks for line in (noise + "\n", *logged(GRAPH, prefix))]
    assert [tidy(text) for text in exported_graphs(lines)] == [GRAPH] * len(blocks)


@quick
@given(st.lists(st.sampled_from(logged(GRAPH)) | one_line, max_size=12))
def test_any_log_gives_one_graph_for_each_opening_marker_or_is_refused(lines):
    opened = sum("<GRAPH_EXPORT>" in line for line in lines)
    try:
        assert len(list(exported_graphs(lines))) == opened
    except InputError:
        assert opened > 1
