"""A second copy of the results, arranged by case, so that one case is not spread over every file.

Runs are indexed in packs. A pack's rows are sorted by case and cut into parts, and its catalog,
written last, says which parts hold which case. A pack speaks for a run only while the run's own
file is the one that was indexed, so a stale, damaged or missing index costs time and nothing else.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from benchgate.errors import BenchgateError, InfrastructureError
from benchgate.store.filters import Filter
from benchgate.store.location import Store
from benchgate.store.parquet import encode, opened
from benchgate.store.runs import TRANSFERS, read_results, run_versions
from benchgate.store.schema import RESULTS

PACK_RUNS = 32
PART_ROWS = 16_384

_KEYS = ["mode", "suite", "name", "case_id", "token"]
_RUNS_KEY = b"benchgate.runs"


@dataclass(frozen=True)
class Pack:
    name: str
    runs: frozenset[str]
    """Those that it speaks for."""
    catalog: pa.Table

    def parts(self, wanted: Filter) -> list[str]:
        """The keys of the files that may hold wanted rows."""
        numbers = np.unique(self.catalog["part"].to_numpy()[wanted.rows(self.catalog)])
        return [_part_key(self.name, number) for number in numbers]


def read_packs(store: Store, versions: Mapping[str, str]) -> list[Pack]:
    """Packs for as many of the runs in ``versions`` as there are; no run is in two."""

    def read(file: str) -> Pack | None:
        try:
            with opened(store.read(f"index/{file}"), file) as opening:
                catalog = opening.read(use_threads=False)
                indexed = json.loads(catalog.schema.metadata[_RUNS_KEY])
        except InfrastructureError:
            return None
        current = frozenset(run for run, mark in indexed.items() if versions.get(run) == mark)
        return Pack(file.removesuffix(".parquet"), current, catalog)

    try:
        files = sorted(store.versions("index"))
    except InfrastructureError:
        return []
    with ThreadPoolExecutor(TRANSFERS) as pool:
        found = [pack for pack in pool.map(read, files) if pack]
    packs: list[Pack] = []
    taken: set[str] = set()
    for pack in found:
        if runs := pack.runs - taken:
            packs.append(Pack(pack.name, runs, pack.catalog))
            taken |= runs
    return packs


def keep_indexed(store: Store) -> None:
    """For after a merge: one run in a pack's worth does the work, and none fails for it."""
    with suppress(BenchgateError):
        if len(run_versions(store)) % PACK_RUNS == 0:
            update_index(store)


def update_index(store: Store) -> int:
    """Index every whole pack's worth of runs that is waiting; returns how many runs that was."""
    # Listed before the files are read: a run merged again meanwhile is then seen to be stale.
    versions = run_versions(store)
    indexed = {run for pack in read_packs(store, versions) for run in pack.runs}
    waiting = sorted(versions.keys() - indexed)
    count = len(waiting) - len(waiting) % PACK_RUNS
    for start in range(0, count, PACK_RUNS):
        _write_pack(store, {run: versions[run] for run in waiting[start : start + PACK_RUNS]})
    # Arrow would keep a pack's memory for itself, while the nightly analysis needs it for numpy.
    pa.default_memory_pool().release_unused()
    return count


def _write_pack(store: Store, versions: Mapping[str, str]) -> None:
    listing = json.dumps(versions)
    name = hashlib.sha256(listing.encode()).hexdigest()[:16]
    with ThreadPoolExecutor(TRANSFERS) as pool:
        tables: Sequence[pa.Table] = list(pool.map(lambda run: read_results(store, run), versions))
    rows = pa.concat_tables(tables).replace_schema_metadata(RESULTS.metadata).combine_chunks()
    del tables
    rows = rows.append_column("row", pa.array(np.arange(len(rows))))
    order = rows.select([*_KEYS, "row"]).sort_by([(key, "ascending") for key in _KEYS])
    parts = np.arange(len(rows)) // PART_ROWS
    for number in np.unique(parts):
        chosen = order["row"].slice(number * PART_ROWS, PART_ROWS)
        store.write(_part_key(name, number), encode(rows.take(chosen)))
    catalog = order.append_column("part", pa.array(parts)).group_by([*_KEYS, "part"]).aggregate([])
    metadata = {**RESULTS.metadata, _RUNS_KEY: listing}
    store.write(f"index/{name}.parquet", encode(catalog.replace_schema_metadata(metadata)))


def _part_key(pack: str, number: int) -> str:
    return f"index/{pack}/{number}.parquet"
