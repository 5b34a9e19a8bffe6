"""One attempt's records as files in a local folder, and back."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path

from benchgate.errors import InfrastructureError
from benchgate.records.comparison import Comparison, Explanation
from benchgate.records.environment import Environment
from benchgate.records.expectation import Check
from benchgate.records.result import Side
from benchgate.records.run import Attempt, Expanded, RunInfo, Shard
from benchgate.store.folder import FolderStore
from benchgate.store.parquet import decode, encode
from benchgate.store.results import results_from, results_table
from benchgate.store.samples import samples_from, samples_table
from benchgate.store.schema import FORMAT_VERSION, RESULTS, SAMPLES, check_version

RESULTS_FILE = "results.parquet"
SAMPLES_FILE = "samples.parquet"
ENVIRONMENT_FILE = "environment.json"
SHARD_FILE = "shard.json"
RECORD_FILES = (RESULTS_FILE, SAMPLES_FILE, ENVIRONMENT_FILE, SHARD_FILE)


@dataclass(frozen=True)
class _ShardFile:
    format_version: int
    run: RunInfo
    attempt: Attempt
    comparisons: tuple[Comparison, ...]
    explanations: tuple[Explanation, ...]
    warnings: tuple[str, ...]
    checks: tuple[Check, ...] = ()
    expanded: Expanded | None = None
    positions: dict[str, int] = field(default_factory=dict)
    finished_at: datetime | None = None


def consolidate(info: RunInfo, shard: Shard, folder: Path) -> None:
    """Writes the shard beside whatever else is in ``folder``."""
    comparisons = tuple(replace(c, case=replace(c.case, spec={})) for c in shard.comparisons)
    rest = _ShardFile(
        FORMAT_VERSION,
        info,
        shard.attempt,
        comparisons,
        shard.explanations,
        shard.warnings,
        shard.checks,
        shard.expanded,
        shard.positions,
        shard.finished_at,
    )
    environments = {side: asdict(found) for side, found in shard.environments.items()}
    files = FolderStore(folder)
    files.write(RESULTS_FILE, encode(results_table(info, shard)))
    files.write(SAMPLES_FILE, encode(samples_table(info, shard)))
    files.write(ENVIRONMENT_FILE, json.dumps(environments, indent=1).encode())
    files.write(SHARD_FILE, json.dumps(asdict(rest), indent=1, default=datetime.isoformat).encode())


def read_shard(folder: Path) -> tuple[RunInfo, Shard]:
    """The inverse of ``consolidate``, but for each case's ``spec``."""
    return decode_shard(FolderStore(folder).read, str(folder))


def decode_shard(read: Callable[[str], bytes], where: str) -> tuple[RunInfo, Shard]:
    """Reads a shard through ``read``, which gives a file of the folder ``where`` by name."""
    from pydantic import TypeAdapter  # Writing a run does without it.

    name = SHARD_FILE
    try:
        document = json.loads(read(name))
        check_version(document["format_version"], f"{where}/{name}")
        rest = TypeAdapter(_ShardFile).validate_python(document)
        name = ENVIRONMENT_FILE
        environments = TypeAdapter(dict[Side, Environment]).validate_python(json.loads(read(name)))
    except (ValueError, KeyError, TypeError) as error:
        raise InfrastructureError(f"{where}/{name} is damaged; restore it, or run again") from error
    samples = samples_from(decode(read(SAMPLES_FILE), SAMPLES, f"{where}/{SAMPLES_FILE}"))
    results = results_from(decode(read(RESULTS_FILE), RESULTS, f"{where}/{RESULTS_FILE}"), samples)
    return rest.run, Shard(
        rest.attempt,
        environments,
        results,
        rest.comparisons,
        rest.explanations,
        rest.warnings,
        rest.checks,
        rest.expanded,
        rest.positions,
        rest.finished_at,
    )
