import json
import math

from benchgate.records.metric import Metric
from benchgate.records.result import Measurement, Result
from benchgate.reports.json import cases_json, comparisons_json, run_json


def test_a_listed_case_has_the_contracts_fields(records):
    case = records.case("add", n=1)
    expected = {"id": case.id, "name": "add", "params": {"n": 1}, "token": "ops::add(n=1)"}
    assert cases_json([case]) == {"cases": [expected]}


def test_a_run_lists_every_case_with_its_status_and_metrics(plain_run):
    document = run_json(plain_run)
    cases = document["cases"]
    assert document["run_id"] == plain_run.info.id
    assert [case["status"] for case in cases] == ["ok", "ok", "failed", "timeout", "skipped"]
    assert cases[0]["metrics"]["time"].items() >= {"value": 3.21e-6, "unit": "s"}.items()
    assert (cases[4]["reason"], cases[4]["metrics"]) == ("needs rocm", {})


def test_only_gated_verdicts_are_comparisons(pr_run):
    for document in (run_json(pr_run), comparisons_json(pr_run.comparisons, [])):
        assert {row["metric"] for row in document["comparisons"]} == {"time"}
        assert [row["metric"] for row in document["reported"]] == ["peak_memory"]
        worst = document["comparisons"][0]
        assert (worst["name"], worst["verdict"], worst["ratio"]) == ("slowest", "regressed", 1.96)
        assert worst["low"] < worst["ratio"] < worst["high"]


def test_verdicts_and_explanations_name_their_target(records, pr_run):
    document = run_json(records.on_two_targets(pr_run))
    assert [row["target"] for row in document["comparisons"][:2]] == ["h100", "mi300"]
    assert document["explanations"][1]["target"] == "mi300"
    assert document["explanations"][1]["changes"][0]["name"] == "aten::copy_"


def test_numbers_that_json_lacks_become_null_and_counts_stay_exact(records):
    count = Measurement(Metric("instructions", "", exact=True), "", 2**63 - 1, math.nan)
    result = Result(records.case("a", p=[math.inf]), "ok", measurements=(count,))
    wide = records.comparison("a", "inconclusive", 1.0, high=math.inf)
    documents = [run_json(records.run([result])), comparisons_json([wide], [])]
    run, compared = json.loads(json.dumps(documents, allow_nan=False))
    assert run["cases"][0]["metrics"]["instructions"]["value"] == 2**63 - 1
    assert compared["comparisons"][0]["high"] is None
