from dataclasses import replace
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from benchgate.cli import app
from benchgate.errors import BenchgateError
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison, Explanation, OperatorChange
from benchgate.records.environment import Environment, Gpu, Host, Revision, Software
from benchgate.records.metric import TIME, Metric
from benchgate.records.result import Measurement, Result, Sample
from benchgate.records.run import Attempt, RunInfo, Shard
from benchgate.store.consolidate import consolidate
from benchgate.store.location import open_store
from benchgate.store.runs import merge, upload


@pytest.fixture
def info():
    return RunInfo("20260101-a", "nightly", datetime(2026, 1, 1, 2, 3, 4, 567891, UTC), "pr")


@pytest.fixture
def shard():
    """A pull request's shard, with a regression, a count of 2**64 - 3, a failure and a skip."""
    case = Case("function", "ops", "softmax", {"n": 128, "dtype": "µ"}, 2, ("cpu",), 9.0, 0.05, "s")
    broken, skipped = Case("function", "ops", "broken"), Case("function", "ops", "on_gpu")
    count = 2**64 - 3
    counted = Measurement(
        Metric("instructions", "count", exact=True), "callgrind", count, samples=(Sample(0, count),)
    )

    def timed(value):
        samples = (Sample(0, value, 10), Sample(1, value * 3, 10, True), Sample(1, value, 10))
        return Measurement(TIME, "wall", value, 0.01, 2, samples)

    environment = Environment(
        Host("box", "Linux", "6.1", "x86_64", cpu="Xeon"),
        Software("/usr/bin/python", "3.12.1", torch="2.13.0", packages={"numpy": "2.0"}),
        "cpu-print",
        ("cpu",),
        revision=Revision("0123456", 1_700_000_000, True, "main", "o/r"),
    )
    with_gpu = Environment(
        environment.host, environment.software, "gpu-print", gpus=(Gpu("nvidia", 0, "H100"),)
    )
    return Shard(
        Attempt(),
        {"base": with_gpu, "head": environment},
        (
            Result(case, "ok", "base", measurements=(timed(1e-6),)),
            Result(case, "ok", "head", "", (timed(2e-6), counted), ("noisy",), {"vgpr": [1, 2]}),
            Result(broken, "failed", reason="ZeroDivisionError"),
            Result(skipped, "skipped", reason="needs cuda"),
        ),
        (
            Comparison(case, TIME, "regressed", "slower", 0.05, 2.0, 1.9, 2.1, 1e-6, 2e-6, 2),
            Comparison(broken, TIME, "failed", "raised", 0.02),
        ),
        (Explanation(case.id, (OperatorChange("aten::mm", 1, 2, 0.1, 0.2),), "twice"),),
        ("the machine was busy",),
    )


@pytest.fixture
def plain(info, shard):
    """Gives the info and the shard of a plain run of a commit, both by number."""

    def plain(number):
        head = shard.environments["head"]
        revision = Revision(f"{number:040}", 1_700_000_000 + number, False, "main", "o/r")
        environments = {"head": replace(head, revision=revision)}
        run = replace(info, id=f"20260101-{number}", mode="run")
        return run, Shard(Attempt(), environments, shard.results[1:])

    return plain


@pytest.fixture
def command():
    """Runs a command in this process, and gives its exit code, output and messages."""

    def command(*arguments):
        done = CliRunner().invoke(app, list(map(str, arguments)))
        if isinstance(done.exception, BenchgateError):
            return done.exception.exit_code, done.stdout, f"{done.stderr}{done.exception}"
        if not isinstance(done.exception, SystemExit | None):
            raise done.exception
        return done.exit_code, done.stdout, done.stderr

    return command


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    if request.param == "s3":
        return open_store(request.getfixturevalue("minio").url)
    return open_store(str(tmp_path / "store"))


@pytest.fixture
def send(tmp_path_factory):
    """Consolidates and uploads a shard, and returns its local folder."""

    def send(store, info, shard):
        folder = tmp_path_factory.mktemp("attempt")
        (folder / "logs").mkdir()
        (folder / "logs" / "case.log").write_text("printed")
        consolidate(info, shard, folder)
        upload(store, info, shard.attempt, folder)
        return folder

    return send


@pytest.fixture
def commit(send):
    def commit(store, info, *shards):
        for shard in shards:
            send(store, info, shard)
        return merge(store, info, [shard.attempt for shard in shards])

    return commit
