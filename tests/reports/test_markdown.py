from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from benchgate.records.result import Result
from benchgate.reports.markdown import comparisons_markdown, run_markdown

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"`|\\*_[]()<>&#-+=~$!\n\r\t .1a", "<b>", "</details>", "```", "&lt;", "1. ", "---"]


def structure(markdown):
    """Everything that a renderer would make of it, other than text."""
    tokens = [t for block in PARSER.parse(markdown) for t in (block, *(block.children or ()))]
    return [token.type for token in tokens if token.type != "text"]


def test_a_comparison_reads_from_the_worst_down(pr_run):
    text = run_markdown(pr_run)
    parts = [
        "## ❌ Regression found",
        "| `slowest(n=128)` | 20.0 µs | 39.2 µs | 1.960× | 1.952–1.968 | **regressed** | why",
        "the outputs differ",
        "| `aten::copy_` | 1 | 3 | 2.00 µs | 21.0 µs |",
        "-k slowest",
        "why noisy is so",
        "<summary>1 unchanged",
        "<summary>1 reported, not gated",
        "| Commit (base) | `aaaaaaaaaaaa` |",
    ]
    assert sorted(parts, key=text.index) == parts


def test_a_plain_run_shows_failures_before_results(plain_run):
    parts = ["ValueError: no", "`ops::crash(n=1)`", "3.21 µs", "needs rocm", "torch 2.11.0"]
    assert sorted(parts, key=run_markdown(plain_run).index) == parts


def test_inconclusive_is_not_presented_as_no_change(records):
    text = comparisons_markdown([records.comparison("a", "inconclusive", 1.0)], ["unpaired"])
    assert text.startswith("## ⚠️ Inconclusive")
    assert "unchanged" not in text
    assert "- unpaired" in text


def test_a_failure_without_a_verdict_is_shown(records):
    lost = Result(records.case("shard 1"), "failed", reason="the agent was lost")
    text = run_markdown(records.run([lost], [records.comparison("a", "unchanged", 1.0)]))
    assert text.startswith("## ❌")
    assert "the agent was lost" in text


def test_rows_name_their_target(records, pr_run):
    assert "`slowest(n=128) on mi300`" in run_markdown(records.on_two_targets(pr_run))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
@example("[a](b) ![c](d) <img src=x> **e** a\\|b")
@example("1. # a")
def test_users_text_never_changes_the_structure(records, text):
    for odd, tame in zip(records.saying(text), records.saying("tame"), strict=True):
        assert structure(run_markdown(odd)) == structure(run_markdown(tame))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(600, 1900))
def test_a_limit_drops_whole_rows_from_the_end_and_says_so(pr_run, limit):
    whole, text = run_markdown(pr_run), run_markdown(pr_run, limit)
    assert len(text.encode()) <= limit
    assert ("Left out" in text) == (len(whole.encode()) > limit)
    assert "39.2 µs" in text
    assert text.count("<details>") == text.count("</details>")
    assert {line for line in text.splitlines() if "Left out" not in line} <= set(whole.splitlines())
