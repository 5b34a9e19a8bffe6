"""Runs from several agents, with checks and counts, in every format."""

import json
from dataclasses import replace

import pytest

from benchgate.records.case import Case
from benchgate.records.comparison import Explanation, FunctionChange, OperatorChange
from benchgate.records.expectation import Check
from benchgate.records.metric import INSTRUCTIONS, PEAK_MEMORY, Metric
from benchgate.records.result import Measurement, Result
from benchgate.records.run import Attempt, Shard
from benchgate.reports.html import run_html
from benchgate.reports.json import run_json
from benchgate.reports.summary import failed_results, run_outcome

LOST = Result(Case("shard", "h100", "shard 2"), "failed", reason="its agent died")


@pytest.fixture(params=["run", "pr"])
def clean(request, records):
    if request.param == "pr":
        return records.pr([records.comparison("add", "unchanged", 1.0)])
    return records.run([Result(records.case("add"), "ok", measurements=(records.measurement(1),))])


def on(shard, hostname, *attempt):
    environments = {
        side: replace(found, host=replace(found.host, hostname=hostname))
        for side, found in shard.environments.items()
    }
    return replace(shard, attempt=Attempt(*attempt), environments=environments)


def test_each_target_is_named_with_the_hosts_of_its_shards(clean, shown):
    shard = clean.shards[0]
    idle = replace(shard, results=(), comparisons=())
    shards = (on(idle, "bob", "h100", 1), on(shard, "ann", "h100"), on(shard, "cy", "mi300"))
    run = replace(clean, shards=shards)
    for text in shown(run):
        parts = ["h100", "shard 1 on ann, shard 2 on bob", "mi300", "shard 1 on cy"]
        assert sorted(parts, key=text.index) == parts
    document = run_json(run)
    rows = document.get("cases") or document["comparisons"]
    assert [(row["target"], row["host"]) for row in rows] == [("h100", "ann"), ("mi300", "cy")]


@pytest.mark.parametrize("survivors", [0, 1])
def test_a_run_that_lost_a_shard_is_never_fine(clean, shown, survivors):
    kept = [on(clean.shards[0], "ann", "h100")][:survivors]
    run = replace(clean, shards=(*kept, Shard(Attempt("h100", 1), {}, (LOST,))))
    assert (run_outcome(run).tone, run_outcome(run).headline) == ("bad", "Incomplete")
    for text in shown(run):
        for part in ("1 shard lost", "shard 2 lost", "its agent died"):
            assert part in text
        assert LOST.case.token not in text
    assert run_json(run)["shards"][-1] == {"target": "h100", "shard": 1, "host": None, "lost": True}
    assert failed_results(run) == []


@pytest.mark.parametrize(
    ("finding", "actual", "tone"),
    [
        ("REGRESSION", 1_016_000, "bad"),
        ("WIN", 900_000, "bad"),
        ("MISSING RESULT", None, "bad"),
        ("MISSING REGRESSION TEST", 5, "good"),
    ],
)
def test_every_check_is_shown_and_a_failed_one_is_bad(clean, shown, finding, actual, tone):
    checks = (
        Check("steady", "count", "PASS", 1_005_000, 1_000_000, 0.015),
        Check("moved", "count", finding, actual, 1_000_000, 0.015),
    )
    run = replace(clean, shards=(replace(clean.shards[0], checks=checks),))
    assert run_outcome(run).tone == tone
    for text in shown(run):
        assert finding in text.partition("moved count")[2]
        parts = ["moved count", "steady count", "1,005,000", "+0.50%", "PASS"]
        assert sorted(parts, key=text.index) == parts
    assert [row["failed"] for row in run_json(run)["checks"]] == [False, tone == "bad"]


def test_half_a_percent_of_a_count_is_legible_and_explained_beside_the_time(records, shown):
    timed = records.comparison("add", "regressed", 1.5)
    numbers = {"base": 65_100_000, "head": 65_438_520.0, "low": None, "high": None}
    counted = records.comparison("add", "regressed", 1.0052, metric=INSTRUCTIONS, **numbers)
    explanations = (
        Explanation(timed.case.id, functions=(FunctionChange("at::empty", 1000, 339_520),)),
        Explanation(timed.case.id, (OperatorChange("aten::copy_", 1, 3, 2e-6, 21e-6),)),
    )
    run = records.run([], [timed, counted], explanations)
    for text in shown(run):
        for part in ("65,100,000", "65,438,520", "1.0052×", "at::empty", "+338,520", "aten::copy_"):
            assert part in text
    parts = ["1.500×", "1.0052×", "at::empty", "aten::copy_"]
    assert sorted(parts, key=run_html(run).index) == parts
    functions = json.loads(json.dumps(run_json(run)))["explanations"][0]["functions"]
    assert functions == [{"name": "at::empty", "base": 1000, "head": 339_520}]


def test_results_need_no_time_and_keep_their_own_names_and_units(records, shown):
    def result(name, metric, value):
        return Result(records.case(name), "ok", measurements=(Measurement(metric, "", value),))

    results = [
        result("counted", INSTRUCTIONS, 2**53 + 1),
        result("ours", PEAK_MEMORY, 2**20),
        result("theirs", Metric("memory", "pages"), 77),
        result("odd", Metric("spread", "GB/s", "higher"), 1500.0),
        Result(records.case("nothing_measured"), "ok"),
    ]
    for text in shown(records.run(results)):
        for part in ("9,007,199,254,740,993", '"memory"', "77 pages", "1,500 GB/s", "nothing_m"):
            assert part in text
