"""Reading the rows that a filter wants, from the index where it has them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

from benchgate.errors import InfrastructureError
from benchgate.store import DamagedFileError
from benchgate.store.filters import Filter, matching_rows
from benchgate.store.index import Pack, read_packs
from benchgate.store.location import Store
from benchgate.store.parquet import opened
from benchgate.store.runs import TRANSFERS, open_results, run_sizes
from benchgate.store.schema import RESULTS

T = TypeVar("T")
R = TypeVar("R")

_PACKS_AT_ONCE = 2
_TEXT_COLUMNS = [column.name for column in RESULTS if column.type == pa.string()]


def scan(
    store: Store, wanted: Filter, columns: Sequence[str], unread: set[str] | None = None
) -> Iterator[pa.Table]:
    """Yield tables that hold each wanted row once, in any order, with text as dictionaries.

    Few are in memory at once. A damaged file raises, unless ``unread`` is given: then its message
    is added there, and the file is left out.
    """
    sizes = run_sizes(store)
    if "run_id" in wanted.among:
        sizes = {run: sizes[run] for run in wanted.among["run_id"] if run in sizes}

    def read_run(run: str) -> pa.Table:
        try:
            with open_results(store, run, _TEXT_COLUMNS) as file:
                return matching_rows(file, wanted, columns)
        except DamagedFileError as error:
            if unread is None:
                raise
            unread.add(str(error))
            return pa.table({})

    def read_part(key: str, pack: Pack) -> pa.Table:
        with opened(store.read(key), RESULTS, f"{store.url}/{key}", _TEXT_COLUMNS) as file:
            return matching_rows(file, wanted.also("run_id", pack.runs), columns)

    def read_pack(pack: Pack) -> list[pa.Table]:
        parts = pack.parts(wanted)
        if len(parts) <= len(pack.runs):
            try:
                return [read_part(key, pack) for key in parts]
            except InfrastructureError:
                pass  # The runs' own files have the same rows, or will say what is wrong.
        return [read_run(run) for run in sorted(pack.runs)]

    packs = read_packs(store, sizes) if len(sizes) > 1 else []
    unindexed = sizes.keys() - {run for pack in packs for run in pack.runs}
    for tables in _read_ahead(read_pack, packs, _PACKS_AT_ONCE):
        yield from filter(len, tables)
    yield from filter(len, _read_ahead(read_run, sorted(unindexed), TRANSFERS))


def _read_ahead(function: Callable[[T], R], items: Iterable[T], count: int) -> Iterator[R]:
    """Map in threads, at most ``count`` items ahead of the caller. Executor.map has no limit."""
    with ThreadPoolExecutor(count) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) == count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
