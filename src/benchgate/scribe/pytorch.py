"""What a run adds to the loggers that PyTorch's dashboards read."""

from collections.abc import Iterator
from typing import Any

from benchgate.plugins import find_kind, load_part
from benchgate.records.environment import Environment
from benchgate.records.run import RunInfo, Shard
from benchgate.scribe.checks import SIGNPOST, signpost
from benchgate.scribe.context import github_fields
from benchgate.scribe.spool import Struct


def pytorch_entries(info: RunInfo, shard: Shard) -> Iterator[tuple[Struct, dict[str, Any]]]:
    """Yield the kinds' own entries and the checks'. Base is left out: no field names a side."""
    context: dict[str, Any] = {"time": int(info.started_at.timestamp()), "weight": 1}
    if environment := shard.environments.get("head"):
        context |= _commit(environment) | github_fields(environment.ci)
    for result in shard.results:
        if result.side == "head" and (kind := find_kind(result.case.kind)) and kind.scribe_entries:
            entries = load_part(kind.scribe_entries, f'the logger of "{result.case.kind}"')
            yield from ((struct, context | fields) for struct, fields in entries(result))
    job = context.pop("github_job", None)
    for check in shard.checks:
        yield SIGNPOST, context | signpost(check, job)


def _commit(environment: Environment) -> dict[str, Any]:
    named, revision = environment.ci.get("SHA1"), environment.revision
    if revision and revision.commit.startswith(named or ""):
        return {"commit_sha": revision.commit, "commit_date": revision.committed_at}
    return {"commit_sha": named or environment.ci.get("GITHUB_SHA")}
