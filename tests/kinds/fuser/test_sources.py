import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.kinds.fuser import sources
from benchgate.kinds.fuser.ir import tidy
from benchgate.kinds.fuser.sources import exported_graphs, read_graphs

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


def test_a_prefix_may_hold_a_time_that_changes_from_line_to_line():
    lines = [f"12:00:{8 + at}Z {line}" for at, line in enumerate(logged(GRAPH))]
    assert [tidy(text) for text in exported_graphs(lines)] == [GRAPH]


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
    with pytest.raises(ValueError, match=message):
        read_graphs(tmp_path / name)


def test_only_the_start_of_a_huge_file_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_CHARACTERS", 10)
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
def test_any_log_gives_one_graph_for_each_opening_marker(lines):
    assert len(list(exported_graphs(lines))) == sum("<GRAPH_EXPORT>" in line for line in lines)
