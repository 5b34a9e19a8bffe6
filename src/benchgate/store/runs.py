"""Putting runs into a store and finding them again.

An attempt's manifest is written after its files, and a run's file under ``results/`` after all its
attempts. Each is one atomic write, so what they vouch for is either whole or not there.
"""

import hashlib
import json
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa

from benchgate.errors import InfrastructureError, InputError
from benchgate.records.run import Attempt, Run, RunInfo, Shard
from benchgate.store.consolidate import RECORD_FILES, RESULTS_FILE, decode_shard
from benchgate.store.folder import FolderStore
from benchgate.store.location import Store
from benchgate.store.parquet import decode, encode
from benchgate.store.schema import RESULTS

TRANSFERS = 8
"""How many files move at once; an S3 request is mostly waiting."""

_MANIFEST = "manifest.json"
_ATTEMPTS_KEY = b"benchgate.attempts"


def upload(store: Store, info: RunInfo, attempt: Attempt, folder: Path) -> None:
    """Copies a consolidated folder into the store. Doing it again is harmless."""
    source = FolderStore(folder)
    destination = _attempt_folder(info.id, attempt)
    # A benchmark can write in its log folder, and a link there could publish any of our files.
    names = [
        name
        for name in source.files(".")
        if (folder / name).is_file() and (folder / name).resolve().is_relative_to(folder.resolve())
    ]

    def copy(name: str) -> str:
        data = source.read(name)
        store.write(f"{destination}/{name}", data)
        return hashlib.sha256(data).hexdigest()

    with ThreadPoolExecutor(TRANSFERS) as pool:
        digests = dict(zip(names, pool.map(copy, names), strict=True))
    store.write(f"{destination}/{_MANIFEST}", json.dumps(digests, indent=1).encode())


def merge(store: Store, info: RunInfo, attempts: Sequence[Attempt]) -> str:
    """Commits a run from one uploaded attempt of each shard; returns its results file's URL."""
    if not attempts or len({(a.target, a.shard) for a in attempts}) != len(attempts):
        raise ValueError(f"a run takes one attempt of each shard, not {attempts}")
    tables = []
    for attempt in attempts:
        uploaded = _Uploaded(store, info.id, attempt)
        tables.append(decode(uploaded.read(RESULTS_FILE), RESULTS, uploaded.url))
    metadata = RESULTS.metadata | {_ATTEMPTS_KEY: json.dumps([asdict(a) for a in attempts])}
    key = results_key(info.id)
    store.write(key, encode(pa.concat_tables(tables).replace_schema_metadata(metadata)))
    return f"{store.url}/{key}"


def run_ids(store: Store) -> list[str]:
    """The committed runs, oldest first."""
    return sorted(run_versions(store))


def run_versions(store: Store) -> dict[str, str]:
    """For each committed run, a mark that changes if it is merged again."""
    return {
        name.removesuffix(".parquet"): version
        for name, version in store.versions("results").items()
        if name.endswith(".parquet") and not name.startswith((".", "_"))
    }


def read_results(store: Store, run_id: str) -> pa.Table:
    """A committed run's rows, by its whole id."""
    key = results_key(run_id)
    return decode(store.read(key), RESULTS, f"{store.url}/{key}")


def read_run(store: Store, run_id: str) -> Run:
    """A run with its samples, by its id, a unique prefix of that, or ``latest``."""
    run_id = _resolve(store, run_id)
    attempts = read_results(store, run_id).schema.metadata.get(_ATTEMPTS_KEY)
    if attempts is None:
        raise InfrastructureError(
            f"{store.url}/{results_key(run_id)} names no attempts, so it was not merged by "
            "benchgate; restore or remove it"
        )
    folders = [_Uploaded(store, run_id, Attempt(**fields)) for fields in json.loads(attempts)]
    decoded = [decode_shard(folder.read, folder.url) for folder in folders]
    return Run(decoded[0][0], tuple(shard for _, shard in decoded))


def read_attempt(store: Store, run_id: str, attempt: Attempt) -> Shard:
    """An uploaded attempt, whether or not its run is committed."""
    folder = _Uploaded(store, run_id, attempt)
    return decode_shard(folder.read, folder.url)[1]


def read_logs(
    store: Store, run_id: str, attempt: Attempt, names: Collection[str]
) -> dict[str, bytes]:
    """Those of the named files that an attempt has under ``logs/``."""
    folder = f"{_attempt_folder(run_id, attempt)}/logs"
    present = sorted(set(store.files(folder)) & set(names))
    with ThreadPoolExecutor(TRANSFERS) as pool:
        contents = pool.map(store.read, (f"{folder}/{name}" for name in present))
        return dict(zip(present, contents, strict=True))


class _Uploaded:
    """An attempt's folder in the store, checked against its manifest."""

    def __init__(self, store: Store, run_id: str, attempt: Attempt) -> None:
        self._store = store
        self._folder = _attempt_folder(run_id, attempt)
        self.url = f"{store.url}/{self._folder}"
        present = set(store.files(self._folder))
        for name in (_MANIFEST, *RECORD_FILES):
            if name not in present:
                raise self._refusal(f"{name} is missing")
        try:
            self._digests = dict(json.loads(store.read(f"{self._folder}/{_MANIFEST}")))
        except (ValueError, TypeError) as error:
            raise self._refusal(f"{_MANIFEST} is damaged") from error

    def read(self, name: str) -> bytes:
        data = self._store.read(f"{self._folder}/{name}")
        if hashlib.sha256(data).hexdigest() != self._digests.get(name):
            raise self._refusal(f"{name} is not the file that {_MANIFEST} lists")
        return data

    def _refusal(self, problem: str) -> InfrastructureError:
        return InfrastructureError(f"{self.url} is not whole: {problem}; upload it again")


def _resolve(store: Store, wanted: str) -> str:
    ids = run_ids(store)
    if not ids:
        raise InputError(f'no run "{wanted}": the store {store.url} has no runs; check --store')
    if wanted in ids:
        return wanted
    if wanted == "latest":
        return ids[-1]
    matches = [run_id for run_id in ids if wanted and run_id.startswith(wanted)]
    if not matches:
        raise InputError(f'no run "{wanted}" in {store.url}; the newest: {", ".join(ids[-3:])}')
    if len(matches) > 1:
        raise InputError(
            f'{len(matches)} runs start with "{wanted}", among them {", ".join(matches[-3:])}; '
            "give more of the id"
        )
    return matches[0]


def results_key(run_id: str) -> str:
    return f"results/{run_id}.parquet"


def _attempt_folder(run_id: str, attempt: Attempt) -> str:
    # A target is named by the user, and "a/b" or ".." must stay one folder under the run's.
    target = quote(attempt.target, safe="").replace(".", "%2E") or "%"
    return f"runs/{run_id}/{target}/{attempt.shard}-{attempt.number}"
