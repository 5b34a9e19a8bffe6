"""One attempt's records as files in a local folder, and back."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from benchgate.records.environment import Environment
from benchgate.records.result import Result, Side
from benchgate.records.run import RunInfo, Shard
from benchgate.store.documents import decode_document, encode_document
from benchgate.store.folder import FolderStore
from benchgate.store.parquet import decode, encode
from benchgate.store.results import results_from, results_table, samples_from, samples_table
from benchgate.store.schema import RESULTS, SAMPLES

RESULTS_FILE = "results.parquet"
SAMPLES_FILE = "samples.parquet"
ENVIRONMENT_FILE = "environment.json"
SHARD_FILE = "shard.json"
RECORD_FILES = (RESULTS_FILE, SAMPLES_FILE, ENVIRONMENT_FILE, SHARD_FILE)

_ADVICE = "restore it, or run again"


@dataclass(frozen=True, kw_only=True)
class _ShardFile(Shard):
    """What ``shard.json`` holds: the run, and the parts of a shard that no other file has."""

    run: RunInfo
    environments: dict[Side, Environment] = field(default_factory=dict)
    results: tuple[Result, ...] = ()


def consolidate(info: RunInfo, shard: Shard, folder: Path) -> None:
    """Write the shard's four files into ``folder``, leaving its other files as they are."""
    rest = {"run": info, **vars(shard)}
    del rest["environments"], rest["results"]
    rest["comparisons"] = [
        vars(comparison) | {"case": comparison.case.stored_fields()}
        for comparison in shard.comparisons
    ]
    environments = {side: asdict(found) for side, found in shard.environments.items()}
    files = FolderStore(folder)
    files.write(RESULTS_FILE, encode(results_table(info, shard)))
    files.write(SAMPLES_FILE, encode(samples_table(info, shard)))
    files.write(ENVIRONMENT_FILE, json.dumps(environments, indent=1).encode())
    files.write(SHARD_FILE, encode_document(rest))


def read_shard(folder: Path) -> tuple[RunInfo, Shard]:
    """Read back what ``consolidate`` wrote. Cases lack the fields that only a run needs."""
    return decode_shard(FolderStore(folder).read, str(folder))


def decode_shard(read: Callable[[str], bytes], where: str) -> tuple[RunInfo, Shard]:
    """Read a shard from the folder ``where``, whose files ``read`` returns by name."""
    rest = decode_document(read(SHARD_FILE), _ShardFile, f"{where}/{SHARD_FILE}", _ADVICE)
    environments = decode_document(
        read(ENVIRONMENT_FILE), dict[Side, Environment], f"{where}/{ENVIRONMENT_FILE}", _ADVICE
    )
    samples = samples_from(decode(read(SAMPLES_FILE), SAMPLES, f"{where}/{SAMPLES_FILE}"))
    results = results_from(decode(read(RESULTS_FILE), RESULTS, f"{where}/{RESULTS_FILE}"), samples)
    fields: dict[str, Any] = vars(rest) | {"environments": environments, "results": results}
    return fields.pop("run"), Shard(**fields)
