"""The CSV, the v3 records and the scribe entries of one run."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from benchgate.errors import InputError
from benchgate.formats import oss_v3
from benchgate.kinds.compile_time.dashboards import LOGGER
from benchgate.kinds.compile_time.export import export
from benchgate.records.case import Case
from benchgate.records.environment import Environment, Host, Revision, Software
from benchgate.records.expectation import Check
from benchgate.records.metric import COMPILE_INSTRUCTIONS, TIME, WORK_INSTRUCTIONS
from benchgate.records.result import Measurement, Result
from benchgate.records.run import Attempt, Run, RunInfo, Shard
from benchgate.scribe.checks import SIGNPOST
from benchgate.scribe.delivery import deliver
from benchgate.scribe.results import spool_results

SAMPLE = Path(__file__).parents[4] / "shared/data/compile_time/add_loop_eager.json"
COUNT = 3086359081
ABOUT = {"category": "add_loop", "device": "cpu", "backend": "eager", "mode": "inference"}
LOOP = Result(
    Case("compile_time", "add_loop", "add_loop_eager"),
    "ok",
    measurements=(
        Measurement(COMPILE_INSTRUCTIONS, "callgrind", COUNT),
        Measurement(WORK_INSTRUCTIONS, "callgrind", COUNT + 0.75),
        Measurement(TIME, "wall, cold caches", 1.5),
    ),
    details=ABOUT | {"is_dynamic": False, "description": "a loop over 100 add node"},
)
ADD = Result(
    Case("function", "ops", "add", {"dtype": "float16"}),
    "ok",
    measurements=(Measurement(TIME, "wall", 2e-6),),
)
HEAD = Environment(
    Host("bench-1", "Linux", "6.8", "x86_64"),
    Software("python", "3.12.1"),
    "f00d",
    revision=Revision("abc123", 200, branch="main", repository="o/r"),
    ci={"GITHUB_RUN_ID": "42", "GITHUB_RUN_ATTEMPT": "2", "JOB_NAME": "compile"},
)
SHARD = Shard(
    Attempt(),
    {"head": HEAD, "base": HEAD},
    (replace(LOOP, side="base"), LOOP, ADD, Result(Case("compile_time", "a", "b"), "skipped")),
    checks=(Check("add_loop_eager", COMPILE_INSTRUCTIONS.name, "PASS", COUNT, 3 * 10**9, 0.1),),
)
RUN = Run(RunInfo("run-1", "nightly", datetime.fromtimestamp(1000, UTC), "pr"), (SHARD,))


def test_the_csv_has_head_s_counts_as_whole_numbers():
    assert export(RUN).splitlines() == [
        f"add_loop_eager,compile_time_instruction_count,{COUNT}",
        f"add_loop_eager,instruction_count,{COUNT + 1}",
    ]


def test_a_run_with_no_counts_is_not_exported_as_an_empty_file():
    with pytest.raises(InputError, match="no instruction counts"):
        export(replace(RUN, shards=(replace(SHARD, results=(ADD,)),)))


def test_rows_that_check_could_not_tell_apart_are_refused():
    twin = replace(LOOP, case=replace(LOOP.case, group="other", id=""))
    with pytest.raises(InputError, match="several cases named add_loop_eager"):
        export(replace(RUN, shards=(replace(SHARD, results=(LOOP, twin)),)))


def test_v3_has_a_record_for_each_of_head_s_metrics_of_any_kind():
    loop, _, _, add = json.loads(oss_v3.export(RUN))
    assert (loop["benchmark"]["mode"], loop["metric"]["target_value"]) == ("inference", 3 * 10**9)
    assert (add["benchmark"]["name"], add["benchmark"]["dtype"]) == ("nightly", "float16")
    assert add["model"]["name"] == "add(dtype='float16')"
    assert (add["metric"]["name"], add["metric"]["benchmark_values"]) == ("time", [2e-6])
    uploaded = {"timestamp": 1000, "schema_version": "v3", "name": "nightly", "repo": "o/r"}
    uploaded |= {"head_branch": "main", "head_sha": "abc123", "workflow_id": 42}
    assert add.items() >= (uploaded | {"run_attempt": 2}).items()
    assert "job_id" not in add
    assert add["runners"][0]["name"] == "bench-1"


@pytest.mark.skipif(not SAMPLE.exists(), reason="the shared data is absent")
def test_v3_holds_all_that_pytorch_s_own_record_does():
    ours = json.loads(oss_v3.export(RUN))[0]
    for part, fields in json.loads(SAMPLE.read_text())[0].items():
        assert ours[part].items() >= fields.items()


def test_each_of_head_s_counts_and_checks_reaches_scribe_once(
    tmp_path, scribe_endpoint, monkeypatch
):
    monkeypatch.delenv("BENCHGATE_SCRIBE_FORMAT", raising=False)
    for name, value in scribe_endpoint.environ.items():
        monkeypatch.setenv(name, value)
    scribe_endpoint.define(LOGGER.source)
    scribe_endpoint.define(SIGNPOST.source)
    for _ in range(2):
        spool_results(RUN, tmp_path)
        assert deliver(tmp_path).rejected == 0
    first, second, check = (e for e in scribe_endpoint.entries() if e["logger"][:5] == "Torch")
    assert first == {
        "logger": "TorchBenchmarkCompileTime",
        "name": "add_loop_eager",
        "instruction_count": COUNT,
        "commit_sha": "abc123",
        "commit_date": 200,
        "time": 1000,
        "weight": 1,
        "github_run_id": "42",
        "github_run_attempt": "2",
        "github_job": "compile",
    }
    assert second["instruction_count"] == COUNT + 1
    assert (check["name"], check["job_name"], check["commit_sha"]) == ("pass", "compile", "abc123")


def test_a_repeated_benchmark_keeps_the_name_that_its_script_writes():
    second = replace(LOOP, case=replace(LOOP.case, params={"instance": 2}))
    text = export(replace(RUN, shards=(replace(SHARD, results=(second,)),)))
    assert text.startswith("add_loop_eager,")
