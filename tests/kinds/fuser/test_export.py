import json
from datetime import UTC, datetime

import pytest

from benchgate.errors import InputError
from benchgate.kinds.fuser.export import export
from benchgate.records.case import Case
from benchgate.records.environment import Environment, Host, Software
from benchgate.records.metric import PEAK_MEMORY, TIME
from benchgate.records.result import Measurement, Result
from benchgate.records.run import Attempt, Run, RunInfo, Shard


def result(fuser, seconds, device="cpu", side="head", kind="fuser"):
    case = Case(kind, "ir", "gelu", {"fuser": fuser, "device": device})
    if seconds is None:
        return Result(case, "skipped", side, "absent")
    taken = (Measurement(PEAK_MEMORY, "resident", 99), Measurement(TIME, "wall", seconds))
    return Result(case, "ok", side, measurements=taken)


def shard(*results, target="local", commit="abc"):
    software = Software("python", "3.12", torch_commit=commit)
    environment = Environment(Host("host", "Linux", "6", "x86_64"), software, "f")
    return Shard(Attempt(target), {"head": environment}, results)


def exported(*shards):
    return json.loads(export(Run(RunInfo("1", "fuser", datetime(2026, 1, 1, tzinfo=UTC)), shards)))


def test_it_holds_heads_measured_fuser_times_in_milliseconds():
    results = (
        *(result("no_fuser", 0.5), result("no_fuser", 9, side="base"), result("nvfuser", None)),
        *(result("no_fuser", None, "cuda"), result("other", 1, kind="function")),
    )
    assert exported(shard(*results)) == {
        "name": "nvfuser",
        "environ": {"pytorch_git_version": "abc"},
        "metrics": {"no_fuser:gelu": 500},
    }


def test_times_from_two_devices_or_targets_never_share_a_key():
    results = (result("no_fuser", 1), result("no_fuser", 2, "cuda"), result("fuser3", 3))
    assert exported(shard(*results))["metrics"] == {
        "no_fuser:gelu[device=cpu]": 1000,
        "no_fuser:gelu[device=cuda]": 2000,
        "fuser3:gelu[device=cpu]": 3000,
    }
    targets = (shard(results[0], target="a"), shard(results[0], target="b"))
    assert list(exported(*targets)["metrics"]) == [f"no_fuser:gelu[target={t}]" for t in "ab"]


def test_a_run_that_the_format_cannot_hold_is_refused():
    with pytest.raises(InputError, match="measured no fuser case"):
        exported(shard(result("nvfuser", None)))
    with pytest.raises(InputError, match="2 builds of torch"):
        exported(shard(result("fuser3", 1)), shard(result("no_fuser", 1), commit="def"))
