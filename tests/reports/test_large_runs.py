"""What keeps a large run's reports small. benchmarks/report_scale.py measures their time."""

from benchgate.records.metric import Metric
from benchgate.records.result import Measurement, Result
from benchgate.reports import html, terminal
from benchgate.reports.markdown import comparisons_markdown, run_markdown


def test_markdown_fits_a_step_summary_and_keeps_the_regression(records):
    many = [records.comparison(f"{'é' * 250}{i}", "inconclusive", 1.0) for i in range(1200)]
    comparisons = [*many, records.comparison("culprit", "regressed", 1.1)]
    run = records.run([], comparisons)
    for text in (run_markdown(run), comparisons_markdown(comparisons, [])):
        assert 1_000_000 < len(text.encode()) <= 1024 * 1024
        assert "-k culprit" in text
        assert "Left out to fit the size limit" in text
    assert "Left out" not in run_markdown(run, limit=None)


def test_past_its_detailed_rows_a_page_lists_the_rest_plainly(records, monkeypatch):
    monkeypatch.setattr(html, "_DETAILED_ROWS", 3)
    comparisons = [records.comparison(f"c{i}", "unchanged", 1.0) for i in range(7)]
    pr = records.pr([*comparisons, records.comparison("culprit", "regressed", 1.1)])
    for run in (pr, records.run([result for result in pr.results if result.side == "head"])):
        page = html.run_html(run)
        assert page.count('<summary class="row">') == 3
        assert "5 more, without" in page
        assert all(f"c{i}(n=128)" in page for i in range(7))
    assert "-k culprit" in html.run_html(pr)


def test_a_shared_reason_or_warning_is_given_once(records, shown, printed):
    cases = [records.case("mm", n=n) for n in range(60)]
    failed = [Result(case, "failed", reason="no module", warnings=("too hot",)) for case in cases]
    markdown, page, screen = shown(records.run(failed))
    assert [text.count("too hot") for text in (markdown, page, screen)] == [1, 1, 1]
    assert [text.count("no module") for text in (page, screen)] == [1, 1]
    assert "ops::mm(n=59)" in page
    assert "and 10 more\n" in printed(terminal.print_failures, failed, "benchgate run")


def test_many_metrics_of_users_get_rows_and_not_columns(records, shown):
    results = [
        Result(
            records.case(f"c{i}"), "ok", measurements=(Measurement(Metric(f"m{i}", "u"), "", i),)
        )
        for i in range(9)
    ]
    for text in shown(records.run(results)):
        assert "c8 m8 8 u" in text
        assert "m0 m1" not in text
