import csv
import io
from datetime import UTC, datetime

import pytest

from benchgate.formats.csv import export
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.metric import TIME, Metric
from benchgate.records.result import Measurement, Result
from benchgate.records.run import Attempt, Run, RunInfo, Shard

CASE = Case("function", "ops", "add", {"n": 1})


def exported(*results, comparisons=()):
    info = RunInfo("1", "smoke", datetime(2026, 1, 1, tzinfo=UTC))
    text = export(Run(info, (Shard(Attempt(), {}, results, comparisons),)))
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_there_is_a_row_for_each_case_side_and_metric_with_exact_numbers():
    time = Measurement(TIME, "wall", 0.1 + 0.2)
    count = Measurement(Metric("instructions", "count", exact=True), "callgrind", 2**64 - 3)
    broken = Case("function", "ops", "broken")
    rows = exported(
        Result(CASE, "ok", "base", measurements=(time,)),
        Result(CASE, "ok", measurements=(time, count)),
        Result(broken, "failed", reason='a, "b"\nc\rd'),
        comparisons=(
            Comparison(CASE, TIME, "unchanged", "", 0.02, 1.0),
            Comparison(broken, TIME, "failed", "", 0.02),
        ),
    )
    assert [(r["name"], r["side"], r["metric"], r["value"], r["verdict"]) for r in rows] == [
        ("add", "base", "time", "0.30000000000000004", ""),
        ("add", "head", "time", "0.30000000000000004", "unchanged"),
        ("add", "head", "instructions", "18446744073709551613", ""),
        ("broken", "head", "", "", "failed"),
    ]
    assert rows[-1]["reason"] == 'a, "b"\nc\rd'


@pytest.mark.parametrize("text", ["=1+1", "+1", "-A1", "@SUM(A1)", "\t=1"])
def test_a_formula_stays_text_and_a_negative_number_stays_a_number(text):
    negative = (Measurement(TIME, "wall", -1.5),)
    (row,) = exported(Result(Case("function", "ops", text), "ok", "head", text, negative))
    assert (row["name"], row["reason"], row["value"]) == (f"'{text}", f"'{text}", "-1.5")


def test_a_verdict_on_a_metric_with_no_value_has_a_row_and_says_if_it_gates():
    count = Metric("instructions", "", exact=True)
    rows = exported(
        Result(CASE, "ok", measurements=(Measurement(TIME, "wall", 1.0),)),
        comparisons=(
            Comparison(CASE, TIME, "regressed", "", 0.02, 2.0, gated=False),
            Comparison(CASE, count, "failed", "", 0.02),
        ),
    )
    assert [(r["metric"], r["value"], r["verdict"], r["gated"]) for r in rows] == [
        ("time", "1.0", "regressed", "False"),
        ("instructions", "", "failed", "True"),
    ]
