"""A second copy of the results, arranged by case, so that one case is not spread over every file.

Runs are indexed in packs. A pack's rows are sorted by case and cut into parts, and its catalog,
written last, says which parts hold which case. A pack speaks for a run only while the run's own
file is there, so a stale, damaged or missing index costs time and nothing else. A run's rows never
change, and its file is known by its size, which unlike a time or an ETag survives copying a store.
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
    """Those that it speaks for."""
    catalog: pa.Table

    def parts(self, wanted: Filter) -> list[str]:
        """The keys of the files that may hold wanted rows."""
        numbers = np.unique(self.catalog["part"].to_numpy()[wanted.rows(self.catalog)])
        return [_part_key(self.name, number) for number in numbers]


def read_packs(store: Store, sizes: Mapping[str, int]) -> list[Pack]:
    """Packs for as many of the runs in ``sizes`` as there are; no run is in two."""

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
    """For after a merge: one run in a pack's worth does the work, and none fails for it."""
    with suppress(BenchgateError):
        runs, packs = len(run_sizes(store)), len(store.sizes("index"))
        # Writers at once can step over a multiple, and a copy may have come without its index.
        if runs % PACK_RUNS == 0 or runs // PACK_RUNS > packs:
            update_index(store)


def update_index(store: Store) -> int:
    """Index every whole pack's worth of runs that is waiting; returns how many runs that was.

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
                # The tables are let go first, or the pack would be in memory twice.
                rows, tables = pa.concat_tables(tables.values()).combine_chunks(), {}
                _write_pack(store, listing, rows.replace_schema_metadata(RESULTS.metadata))
                del rows
                count += PACK_RUNS
    # Arrow would keep a pack's memory for itself, while the nightly analysis needs it for numpy.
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
