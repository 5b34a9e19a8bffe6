from dataclasses import replace
from datetime import UTC, datetime

import pytest

from benchgate.errors import InfrastructureError
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.environment import Environment, Host, Revision, Software
from benchgate.records.metric import TIME, Metric
from benchgate.records.result import Measurement, Result
from benchgate.records.run import Attempt, Run, RunInfo, Shard
from benchgate.scribe.delivery import deliver
from benchgate.scribe.results import spool_results

COUNT = 2**53 + 1
ADD, GONE, CRASH, CUDA = (
    Case("function", "ops", name) for name in ("add", "gone", "crash", "cuda")
)
TIMED = Measurement(TIME, "wall", 2.5e-6, 0.01, 5)
COUNTED = Measurement(Metric("instructions", "count", exact=True), "callgrind", COUNT)
HEAD = Environment(
    Host("bench-1", "Linux", "6.8", "x86_64"),
    Software("python", "3.12.1"),
    "f00d",
    revision=Revision("head-commit", 200),
    ci={"GITHUB_RUN_ID": "42"},
)
SHARD = Shard(
    Attempt(),
    {"head": HEAD, "base": replace(HEAD, revision=Revision("base-commit", 100))},
    (
        Result(ADD, "ok", "base", measurements=(TIMED,)),
        Result(ADD, "ok", measurements=(TIMED, COUNTED)),
        Result(GONE, "ok", "base", measurements=(TIMED,)),
        Result(CRASH, "failed", reason="wrote \udcff"),
        Result(CUDA, "skipped", reason="no GPU"),
    ),
    (
        Comparison(ADD, TIME, "regressed", "slower", 0.02, 1.5, 1.4, 1.6),
        Comparison(GONE, TIME, "removed", "only in base", 0.02),
        Comparison(CRASH, TIME, "failed", "head failed", 0.02),
    ),
)
RUN = Run(RunInfo("run-1", "smoke", datetime.fromtimestamp(1000, UTC), "pr"), (SHARD,))


@pytest.mark.parametrize("wire_format", ["scribe", "jsonl"])
def test_every_case_side_and_metric_arrives(spool, endpoint, monkeypatch, wire_format):
    monkeypatch.setenv("BENCHGATE_SCRIBE_FORMAT", wire_format)
    assert spool_results(RUN, spool) == 6
    deliver(spool)
    entries = endpoint.entries()
    columns = ("name", "commit_sha", "status", "metric", "verdict")
    assert [tuple(map(entry.get, columns)) for entry in entries] == [
        ("add", "base-commit", "ok", "time", None),
        ("add", "head-commit", "ok", "time", "regressed"),
        ("add", "head-commit", "ok", "instructions", None),
        ("gone", "base-commit", "ok", "time", "removed"),
        ("crash", "head-commit", "failed", None, "failed"),
        ("cuda", "head-commit", "skipped", None, None),
    ]
    assert (entries[1]["value"], entries[1]["ratio"], entries[2]["count"]) == (2.5e-6, 1.5, COUNT)
    assert [entry["reason"] for entry in entries[4:]] == ["wrote ?", "no GPU"]
    assert {(e["run_id"], e["time"], e["github_run_id"]) for e in entries} == {
        ("run-1", 1000, "42")
    }


def test_a_verdict_on_an_unmeasured_metric_arrives_with_no_value(spool, endpoint):
    failed = Comparison(ADD, COUNTED.metric, "failed", "no count", 0.02)
    shard = Shard(Attempt(), {}, (Result(ADD, "ok", measurements=(TIMED,)),), (failed,))
    spool_results(replace(RUN, shards=(shard,)), spool)
    deliver(spool)
    assert [(e["metric"], e.get("value"), e.get("verdict")) for e in endpoint.entries()] == [
        ("time", 2.5e-6, None),
        ("instructions", None, "failed"),
    ]


def test_a_count_too_large_for_thrift_still_arrives_as_its_value(spool, endpoint):
    result = Result(ADD, "ok", measurements=(replace(COUNTED, value=2**63),))
    spool_results(replace(RUN, shards=(Shard(Attempt(), {}, (result,)),)), spool)
    deliver(spool)
    assert [(entry["value"], entry.get("count")) for entry in endpoint.entries()] == [(2**63, None)]


def test_a_run_is_spooled_once_before_or_after_delivery(spool, endpoint):
    assert [spool_results(RUN, spool), spool_results(RUN, spool)] == [6, 0]
    assert deliver(spool).sent == 6
    assert spool_results(RUN, spool) == 0
    assert spool_results(replace(RUN, info=replace(RUN.info, id="run-2")), spool) == 6
    deliver(spool)
    assert [entry["run_id"] for entry in endpoint.entries()] == ["run-1"] * 6 + ["run-2"] * 6


def test_a_crash_while_spooling_leaves_no_half_run(spool, endpoint):
    (spool / "waiting").mkdir(parents=True)
    (spool / "waiting/run-run-1.6.jsonl.partial").write_text('{"logger": "Benchg')
    assert deliver(spool).waiting == 0
    assert spool_results(RUN, spool) == 6
    assert deliver(spool).sent == 6


def test_a_lost_shard_has_an_entry_though_it_has_no_environment(spool, endpoint):
    lost = Shard(Attempt("h100"), {}, (Result(ADD, "failed", reason="agent lost"),))
    spool_results(replace(RUN, shards=(lost,)), spool)
    deliver(spool)
    assert [(entry["target"], entry["status"]) for entry in endpoint.entries()] == [
        ("h100", "failed")
    ]


def test_an_unwritable_spool_is_an_infrastructure_failure(spool):
    spool.touch()
    with pytest.raises(InfrastructureError, match="cannot write to the scribe spool"):
        spool_results(RUN, spool)
