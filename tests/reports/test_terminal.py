import io
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from benchgate.records.comparison import CaseNoise
from benchgate.records.metric import TIME
from benchgate.records.result import Result
from benchgate.reports import terminal
from benchgate.reports.text import case_names


def test_every_number_of_a_gpu_case_fits_in_80_columns(printed, plain_run):
    text = printed(terminal.print_run, plain_run)
    for value in ("3.21 µs", "±1.2%", "1.25 ms", "1.20 ms", "1.50 GiB", "256 MiB", "420 TFLOP/s"):
        assert value in text
    assert "…" not in text
    assert max(map(len, text.splitlines())) <= 80


def test_results_end_with_reasons_tokens_warnings_and_a_count(printed, plain_run):
    text = printed(terminal.print_run, plain_run)
    for part in ("ValueError: no", "token: ops::crash(n=1)", "needs rocm", "the machine is busy"):
        assert part in text
    assert "ops::rocm_only" not in text
    assert text.endswith("5 cases: 2 ok, 1 failed, 1 timed out, 1 skipped\n")


def test_each_target_has_its_own_table(printed, records, plain_run):
    text = printed(terminal.print_run, records.on_two_targets(plain_run))
    assert "3.21 µs" in text.partition("Target h100")[2].partition("Target mi300")[0]


def test_the_worst_verdicts_come_first(printed, pr_run):
    lines = printed(terminal.print_comparisons, pr_run.comparisons, []).splitlines()
    names = [line.partition("(")[0] for line in lines[1:8]]
    assert names == ["slowest", "slower", "broken", "noisy", "gone", "faster", "steady"]
    assert " ".join(lines[1].split()[1:]) == "20.0 µs 39.2 µs 1.960× 1.952–1.968 regressed"


def test_all_but_unchanged_give_reasons_and_regressions_give_commands(printed, pr_run):
    text = printed(terminal.print_comparisons, pr_run.comparisons, ["not interleaved"], width=40)
    assert "why noisy is so" in text
    assert "why steady is so" not in text
    assert "benchgate pr suite.py --base main -k slowest\n" in text
    assert "-k faster" not in text
    assert "the outputs differ" in " ".join(text.split())
    assert "warning: not interleaved" in text
    assert text.splitlines()[-1].startswith("Regression found: 2 regressed")


def test_cases_with_one_label_are_told_apart(printed, records):
    first = records.comparison("mm", "unchanged", 1.0)
    others = [replace(first.case, id="", threads=4), replace(first.case, id="", group="blas")]
    comparisons = [first, *(replace(first, case=case) for case in others)]
    text = printed(terminal.print_comparisons, comparisons, [], width=120)
    for name in ("ops::mm(n=128) threads=1", "ops::mm(n=128) threads=4", "blas::mm(n=128)"):
        assert name in text


def test_names_that_differ_only_where_they_are_cut_are_told_apart(records):
    cases = [records.case("x" * 500 + middle + "x" * 500) for middle in "ab"]
    assert len(set(case_names(cases).values())) == 2


def test_styles_reach_a_terminal(pr_run):
    console = Console(file=io.StringIO(), force_terminal=True, color_system="standard")
    terminal.print_run(console, pr_run)
    for styled in ("\x1b[1;31m  regressed", "\x1b[1;31mRegression found", "\x1b[33mwarning:"):
        assert styled in console.file.getvalue()


def test_explanations_name_the_case_and_the_operators(printed, pr_run):
    text = " ".join(printed(terminal.print_explanations, pr_run).split())
    assert "slowest(n=128) Head copies more often." in text
    assert "aten::copy_ 1 3 2.00 µs 21.0 µs" in text


def test_noise_is_shown_with_its_sources(printed, records):
    rows = [
        CaseNoise(records.case("add"), TIME, 2e-6, 0.015, 0.031, "unchanged", ""),
        CaseNoise(records.case("crash"), TIME, None, None, None, "failed", "it raised"),
    ]
    text = " ".join(printed(terminal.print_noise, rows, ["turbo is on"]).split())
    for part in ("add 2.00 µs 1.5% 3.1% unchanged", "failed crash it raised", "- turbo is on"):
        assert part in text


def test_cases_skipped_for_one_reason_give_it_once(printed, records):
    cases = [records.case("mm", n=n) for n in range(30)]
    skipped = [records.comparison("mm", "skipped", case=case, reason="no GPU") for case in cases]
    for run in (
        records.run([Result(case, "skipped", reason="no GPU") for case in cases]),
        records.run([], skipped),
    ):
        text = printed(terminal.print_run, run)
        assert text.count("no GPU") == 1
        assert "skipped 30 cases: mm(n=0), mm(n=1)" in text


@settings(derandomize=True, deadline=None, max_examples=25)
@given(length=st.integers(1, 100), width=st.integers(40, 120))
def test_a_name_is_never_broken_inside_a_word(printed, records, length, width):
    name = "x" * length + "y"
    comparisons = [
        records.comparison(n, "improved", 0.9, reason="so", warnings=("hot",))
        for n in (name, "short")
    ]
    text = printed(terminal.print_comparisons, comparisons, [], width=width)
    assert text.count("x") == length * text.count(f"{name}(n=128)")
    assert all(len(line) <= width or name in line for line in text.splitlines())
    assert text.count(" hot") == 1
    assert text.count("0.892–0.908") == 2


def test_failures_are_listed_with_their_own_commands_and_one_that_reruns_them(printed, records):
    failed = [
        Result(records.case("a"), "failed", details={"command": "./gemm '--name=a b'"}),
        Result(records.case("b"), "timeout", details={"command": "./gemm 'x y'"}),
    ]
    rerun = "benchgate run s.yaml" + " --id 0123456789abcdef" * 9
    assert printed(terminal.print_failures, failed, rerun).splitlines()[2:] == [
        f"{failed[0].case.id}  ops::a()",
        "  ./gemm '--name=a b'",
        f"{failed[1].case.id}  ops::b()",
        "  ./gemm 'x y'",
        "To run them again:",
        rerun,
    ]
