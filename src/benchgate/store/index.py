"""A second copy of the results, arranged by case, so that one case is not spread over every file.

Runs are indexed in packs of 32. A pack's rows are sorted by case and cut into parts, and its
catalog, written last, says which parts hold which case.

A pack is used for a run only while the run's own file is there with the size that the pack
recorded, so a stale, damaged or missing index costs time and nothing else. The size is enough
because a run's rows never change, and unlike a time or an ETag it survives copying a store.
"""

import hashlib
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from benchgate.errors import BenchgateError, InfrastructureError
from benchgate.store import DamagedFileError
from benchgate.store.filters import Filter
from benchgate.store.location import Store
from benchgate.store.parquet import encode, opened
from benchgate.store.runs import TRANSFERS, read_results, run_sizes
from benchgate.store.schema import RESULTS

PACK_RUNS = 32
PART_ROWS = 16_384

_KEYS = ["mode", "suite", "name", "case_id", "token"]
_CATALOG = pa.schema([*map(RESULTS.field, _KEYS), pa.field("part", pa.int64())])
_RUNS_KEY = b"benchgate.runs"


@dataclass(frozen=True)
class Pack:
    name: str
    runs: frozenset[str]
    """The ids of the runs whose rows may be read from it."""
    catalog: pa.Table

    def parts(self, wanted: Filter) -> list[str]:
        """Return the keys of the files that may hold wanted rows."""
        numbers = np.unique(self.catalog["part"].to_numpy()[wanted.rows(self.catalog)])
        return [_part_key(self.name, number) for number in numbers]


def read_packs(store: Store, sizes: Mapping[str, int]) -> list[Pack]:
    """Return the readable packs that hold any of the runs in ``sizes``. No run is in two."""

    def read(file: str) -> Pack | None:
        try:
            data = store.read(f"index/{file}")
            with opened(data, _CATALOG, f"{store.url}/index/{file}") as opening:
                catalog = opening.read(use_threads=False)
                indexed = json.loads(catalog.schema.metadata[_RUNS_KEY])
        except InfrastructureError:
            return None
        current = frozenset(run for run, size in indexed.items() if sizes.get(run) == size)
        return Pack(file.removesuffix(".parquet"), current, catalog)

    try:
        files = sorted(store.sizes("index"))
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
    """Update the index if a whole pack of runs is waiting. A failure is ignored."""
    with suppress(BenchgateError):
        runs, packs = len(run_sizes(store)), len(store.sizes("index"))
        # Also index when packs are missing: runs that end together can step past a multiple of
        # PACK_RUNS, and a copied store may have no index.
        if runs % PACK_RUNS == 0 or runs // PACK_RUNS > packs:
            update_index(store)


def update_index(store: Store) -> int:
    """Index the waiting runs, in whole packs only, and return how many runs were indexed.

    A damaged run stays out of the index, so every reader comes upon its file and names it.
    """

    def read(run: str) -> pa.Table | None:
        with suppress(DamagedFileError):
            return read_results(store, run)
        return None

    sizes = run_sizes(store)
    waiting = sorted(sizes.keys() - {run for pack in read_packs(store, sizes) for run in pack.runs})
    tables: dict[str, pa.Table] = {}
    count = 0
    with ThreadPoolExecutor(TRANSFERS) as pool:
        while len(waiting) >= (needed := PACK_RUNS - len(tables)):
            runs, waiting = waiting[:needed], waiting[needed:]
            found = zip(runs, pool.map(read, runs), strict=True)
            tables |= {run: table for run, table in found if table is not None}
            if len(tables) == PACK_RUNS:
                listing = json.dumps({run: sizes[run] for run in tables})
                # Drop the tables before writing, or the pack would be in memory twice.
                rows, tables = pa.concat_tables(tables.values()).combine_chunks(), {}
                _write_pack(store, listing, rows.replace_schema_metadata(RESULTS.metadata))
                del rows
                count += PACK_RUNS
    # Return Arrow's freed memory to the system, since the nightly analysis needs it for numpy.
    pa.default_memory_pool().release_unused()
    return count


def _write_pack(store: Store, listing: str, rows: pa.Table) -> None:
    name = hashlib.sha256(listing.encode()).hexdigest()[:16]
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
