"""A run as v3 records of PyTorch's benchmark database: one for each of head's metrics."""

import json
from collections.abc import Iterator
from typing import Any

from benchgate.analysis.expectations import row_name
from benchgate.plugins import find_kind, load_part
from benchgate.records.environment import Environment
from benchgate.records.result import Measurement, Result
from benchgate.records.run import Run, RunInfo, Shard

Record = dict[str, Any]

_NUMBERS = {"workflow_id": "GITHUB_RUN_ID", "run_attempt": "GITHUB_RUN_ATTEMPT", "job_id": "JOB_ID"}


def export(run: Run) -> str:
    """Return a JSON list with one record on each line."""
    lines = (json.dumps(record) for shard in run.shards for record in _records(run.info, shard))
    return "[\n" + ",\n".join(lines) + "\n]\n"


def _records(info: RunInfo, shard: Shard) -> Iterator[Record]:
    environment = shard.environments.get("head")
    if environment is None:
        return
    expected = {(check.name, check.metric): check.expected for check in shard.checks}
    for result in shard.results:
        for found in result.measurements if result.side == "head" else ():
            record = _record(info, result, found)
            record["metric"]["extra_info"] = {
                "unit": found.metric.unit,
                "better": found.metric.better,
                "method": found.method,
            }
            if (target := expected.get((row_name(result.case), found.metric.name))) is not None:
                record["metric"]["target_value"] = target
            yield _upload_fields(info, shard.attempt.target, environment) | record


def _record(info: RunInfo, result: Result, found: Measurement) -> Record:
    case = result.case
    if (kind := find_kind(case.kind)) and kind.v3_record:
        return dict(load_part(kind.v3_record, f'the v3 record of "{case.kind}"')(result, found))
    params = {name: str(value) for name, value in case.params.items()}
    return {
        "benchmark": {
            "name": info.suite,
            **{key: params[key] for key in ("mode", "dtype") if key in params},
            "extra_info": params | {"threads": str(case.threads)},
        },
        "model": {
            "name": case.label,
            "type": case.kind,
            **{key: params[key] for key in ("backend",) if key in params},
            "origins": [case.group],
            "extra_info": {"case_id": case.id},
        },
        "metric": {"name": found.metric.name, "benchmark_values": [found.value]},
    }


def _upload_fields(info: RunInfo, target: str, environment: Environment) -> Record:
    """Return the fields that say where it ran.

    What is unknown is left out: PyTorch's uploader fills in a missing field, but keeps an empty one
    and then skips the file.
    """
    ci, revision, host = environment.ci, environment.revision, environment.host
    runner = {
        "name": ci.get("RUNNER_NAME") or host.hostname,
        "type": target,
        "cpu_info": host.cpu or host.architecture,
        "cpu_count": host.logical_cores or 0,
        "gpu_info": environment.gpus[0].model if environment.gpus else "",
        "gpu_count": len(environment.gpus),
        "extra_info": {"hostname": host.hostname, "fingerprint": environment.fingerprint},
    }
    branch = ci.get("GITHUB_HEAD_REF") or (revision and revision.branch)
    fields = {
        "timestamp": int(info.started_at.timestamp()),
        "schema_version": "v3",
        "name": info.suite,
        "repo": ci.get("GITHUB_REPOSITORY") or (revision and revision.repository) or "",
        "head_branch": branch or ci.get("GITHUB_REF_NAME", ""),
        "head_sha": revision.commit if revision else ci.get("GITHUB_SHA", ""),
        **{
            field: int(ci[variable]) if ci.get(variable, "").isdecimal() else 0
            for field, variable in _NUMBERS.items()
        },
        "runners": [runner],
    }
    return {name: value for name, value in fields.items() if value}
