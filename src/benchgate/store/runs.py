"""Putting runs into a store and finding them again.

An attempt's manifest is written after its files, and a run's file under ``results/`` after all its
attempts. Each is one atomic write, so a reader that finds one can rely on all that came before it.
"""

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq

from benchgate.errors import InfrastructureError, InputError
from benchgate.records.run import Attempt, Run, RunInfo, Shard
from benchgate.store import DamagedFileError, MissingFileError
from benchgate.store.consolidate import RECORD_FILES, RESULTS_FILE, decode_shard
from benchgate.store.documents import check_stamp, decode_document, encode_document, stamp
from benchgate.store.folder import FolderStore
from benchgate.store.location import Store
from benchgate.store.parquet import decode, encode, opened
from benchgate.store.schema import RESULTS

TRANSFERS = 8
"""How many files move at once; an S3 request is mostly waiting."""

_MANIFEST = "manifest.json"
_ATTEMPTS_KEY = b"benchgate.attempts"
_REQUEST_KEY = b"benchgate.request"
_LONGEST_FOLDER = 120


def upload(store: Store, info: RunInfo, attempt: Attempt, folder: Path) -> None:
    """Copy a consolidated folder into the store. Doing it again is harmless."""
    check_stamp(store)
    source = FolderStore(folder)
    destination = _attempt_folder(info.id, attempt)
    # Leave out links to files outside the folder. A benchmark can write in its log folder, and
    # could use one to publish any of our files.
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
    store.write(f"{destination}/{_MANIFEST}", encode_document(digests))


def merge(store: Store, info: RunInfo, attempts: Sequence[Attempt]) -> str:
    """Commit a run from one uploaded attempt of each shard, and return its results file's URL."""
    if not attempts or len({(a.target, a.shard) for a in attempts}) != len(attempts):
        raise ValueError(f"a run takes one attempt of each shard, not {attempts}")
    stamp(store)
    tables = []
    for attempt in attempts:
        uploaded = _Uploaded(store, info.id, attempt)
        tables.append(decode(uploaded.read(RESULTS_FILE), RESULTS, uploaded.url))
    metadata = RESULTS.metadata | {_ATTEMPTS_KEY: json.dumps([asdict(a) for a in attempts])}
    if info.suite_argument:
        metadata[_REQUEST_KEY] = json.dumps(
            {"suite": info.suite_argument, "filtered": info.filtered}
        )
    data = _encoded(pa.concat_tables(tables), metadata)
    key = results_key(info.id)
    # Never replace a run with other rows: the index and the scribe log would keep the old ones.
    with suppress(MissingFileError, DamagedFileError):
        if _encoded(read_results(store, info.id), metadata) != data:
            raise InfrastructureError(
                f"{store.url}/{key} holds other results under this run's id, and is kept; "
                "publish to another store with --store"
            )
    store.write(key, data)
    return f"{store.url}/{key}"


def run_ids(store: Store) -> list[str]:
    """Return the committed runs' ids, oldest first."""
    return sorted(run_sizes(store))


def run_sizes(store: Store) -> dict[str, int]:
    """Return the size of each committed run's results file, by the run's id."""
    check_stamp(store)
    return {
        name.removesuffix(".parquet"): size
        for name, size in store.sizes("results").items()
        if name.endswith(".parquet") and not name.startswith((".", "_"))
    }


@contextmanager
def open_results(
    store: Store, run_id: str, dictionary_columns: Sequence[str] = ()
) -> Iterator[pq.ParquetFile]:
    """Open a committed run's results file, by the run's whole id."""
    key = results_key(run_id)
    with opened(store.read(key), RESULTS, f"{store.url}/{key}", dictionary_columns) as file:
        # Refuse a copy of another run's file, whose rows would otherwise count twice.
        held = file.read(["run_id"], use_threads=False)["run_id"].unique().to_pylist()
        if others := [name for name in held if name != run_id]:
            raise DamagedFileError(
                f"{store.url}/{key} holds the run {others[0]}, whose file is "
                f"{results_key(others[0])}; rename or remove it"
            )
        yield file


def read_results(store: Store, run_id: str) -> pa.Table:
    with open_results(store, run_id) as file:
        return file.read(use_threads=False).select(RESULTS.names)


def read_request(store: Store, run_id: str) -> tuple[str, list[str] | None]:
    """Return a run's SUITE, or "" if it is not recorded, and its cases' ids if it had a filter."""
    with open_results(store, run_id) as file:
        request = json.loads(file.metadata.metadata.get(_REQUEST_KEY, "{}"))
        if not request.get("filtered"):
            return request.get("suite", ""), None
        return request["suite"], file.read(["case_id"])["case_id"].unique().to_pylist()


def read_run(store: Store, run_id: str) -> Run:
    """Read a run with its samples, by its id, a unique prefix of that, or ``latest``."""
    run_id = _resolve(store, run_id)
    with open_results(store, run_id) as file:
        listed = json.loads(file.metadata.metadata[_ATTEMPTS_KEY])
        attempts = [Attempt(each["target"], each["shard"], each["number"]) for each in listed]
    folders = [_Uploaded(store, run_id, attempt) for attempt in attempts]
    decoded = [decode_shard(folder.read, folder.url) for folder in folders]
    return Run(decoded[0][0], tuple(shard for _, shard in decoded))


def uploaded_attempts(store: Store, run_id: str, targets: Collection[str]) -> list[Attempt]:
    """Return the targets' attempts whose upload finished, even if the run is not committed."""
    named = {_target_folder(target): target for target in targets}
    pattern = re.compile(rf"([^/]+)/([0-9]+)-([0-9]+)/{re.escape(_MANIFEST)}")
    found = filter(None, map(pattern.fullmatch, store.files(f"runs/{run_id}")))
    return [Attempt(named[m[1]], int(m[2]), int(m[3])) for m in found if m[1] in named]


def read_attempt(store: Store, run_id: str, attempt: Attempt) -> Shard:
    """Read an uploaded attempt, whether or not its run is committed."""
    folder = _Uploaded(store, run_id, attempt)
    return decode_shard(folder.read, folder.url)[1]


def read_logs(
    store: Store, run_id: str, attempt: Attempt, names: Collection[str]
) -> dict[str, bytes]:
    """Read those of the named files that an attempt has under ``logs/``."""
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
        self._advice = f"restore it, or run `benchgate publish {run_id}` where it was measured"
        present = store.sizes(self._folder)
        for name in (_MANIFEST, *RECORD_FILES):
            if name not in present:
                raise self._refusal(f"{name} is missing")
        manifest = store.read(f"{self._folder}/{_MANIFEST}")
        self._digests = decode_document(
            manifest, dict[str, str], f"{self.url}/{_MANIFEST}", self._advice
        )

    def read(self, name: str) -> bytes:
        data = self._store.read(f"{self._folder}/{name}")
        if hashlib.sha256(data).hexdigest() != self._digests.get(name):
            raise self._refusal(f"{name} is not the file that {_MANIFEST} lists")
        return data

    def _refusal(self, problem: str) -> DamagedFileError:
        return DamagedFileError(f"{self.url} is not whole: {problem}; {self._advice}")


def _encoded(table: pa.Table, metadata: dict[bytes, str]) -> bytes:
    """Encode the table so that the same rows give the same bytes, however they were chunked."""
    return encode(table.combine_chunks().replace_schema_metadata(metadata))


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
    return f"runs/{run_id}/{_target_folder(attempt.target)}/{attempt.shard}-{attempt.number}"


def _target_folder(target: str) -> str:
    """Return a target's name as the name of one folder, even if it is ``a/b`` or ``..``."""
    name = target.encode(errors="surrogatepass")
    folder = quote(name, safe="").replace(".", "%2E") or "%"
    if len(folder) <= _LONGEST_FOLDER:  # A file's name has at most 255 bytes.
        return folder
    return f"{folder[:_LONGEST_FOLDER]}.{hashlib.sha256(name).hexdigest()[:16]}"
