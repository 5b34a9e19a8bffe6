"""Reading the rows that a filter wants, from the index where it has them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

from benchgate.errors import InfrastructureError
from benchgate.store.filters import Filter, matching_rows
from benchgate.store.index import Pack, read_packs
from benchgate.store.location import Store
from benchgate.store.runs import TRANSFERS, results_key, run_versions

T = TypeVar("T")
R = TypeVar("R")

_PACKS_AT_ONCE = 2


def scan(store: Store, wanted: Filter, columns: Sequence[str]) -> Iterator[pa.Table]:
    """Tables that hold each wanted row once, in no promised order. Few are in memory at once."""
    versions = run_versions(store)
    if "run_id" in wanted.among:
        versions = {run: versions[run] for run in wanted.among["run_id"] if run in versions}

    def read(key: str, rows: Filter = wanted) -> pa.Table:
        return matching_rows(store.read(key), f"{store.url}/{key}", rows, columns)

    def read_pack(pack: Pack) -> list[pa.Table]:
        parts = pack.parts(wanted)
        if len(parts) <= len(pack.runs):
            try:
                return [read(key, wanted.also("run_id", pack.runs)) for key in parts]
            except InfrastructureError:
                pass  # The runs' own files have the same rows, or will say what is wrong.
        return [read(results_key(run)) for run in sorted(pack.runs)]

    packs = read_packs(store, versions) if len(versions) > 1 else []
    loose = versions.keys() - {run for pack in packs for run in pack.runs}
    for tables in _ahead(read_pack, packs, _PACKS_AT_ONCE):
        yield from filter(len, tables)
    yield from filter(len, _ahead(read, map(results_key, sorted(loose)), TRANSFERS))


def _ahead(function: Callable[[T], R], items: Iterable[T], count: int) -> Iterator[R]:
    # Executor.map would read every file, however slowly the caller takes them.
    with ThreadPoolExecutor(count) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) == count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
