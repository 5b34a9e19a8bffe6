"""What a run adds to the loggers that PyTorch's dashboards read."""

from collections.abc import Iterator
from typing import Any

from benchgate.kinds.compile_time.scribe import LOGGER, SOURCE
from benchgate.records.environment import Environment
from benchgate.records.metric import COMPILE_INSTRUCTIONS, WORK_INSTRUCTIONS
from benchgate.records.run import RunInfo, Shard
from benchgate.scribe.checks import SIGNPOST, signpost
from benchgate.scribe.context import github_fields
from benchgate.scribe.spool import Struct

_COMPILE_TIME = Struct(LOGGER, SOURCE)


def pytorch_entries(info: RunInfo, shard: Shard) -> Iterator[tuple[Struct, dict[str, Any]]]:
    """Only head's counts: these entries have no field for a side."""
    context: dict[str, Any] = {"time": int(info.started_at.timestamp()), "weight": 1}
    if environment := shard.environments.get("head"):
        context |= _commit(environment) | github_fields(environment.ci)
    for result in shard.results:
        for found in result.measurements:
            if result.side == "head" and found.metric in (WORK_INSTRUCTIONS, COMPILE_INSTRUCTIONS):
                count = {"name": result.case.name, "instruction_count": round(found.value)}
                yield _COMPILE_TIME, context | count
    job = context.pop("github_job", None)
    for check in shard.checks:
        yield SIGNPOST, context | signpost(check, job)


def _commit(environment: Environment) -> dict[str, Any]:
    named, revision = environment.ci.get("SHA1"), environment.revision
    if revision and revision.commit.startswith(named or ""):
        return {"commit_sha": revision.commit, "commit_date": revision.committed_at}
    return {"commit_sha": named or environment.ci.get("GITHUB_SHA")}
