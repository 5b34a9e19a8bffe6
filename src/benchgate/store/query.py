"""Stored results as a DataFrame."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from benchgate.store.location import Store, open_store
from benchgate.store.runs import TRANSFERS, read_results, run_ids
from benchgate.store.schema import RESULTS

if TYPE_CHECKING:
    import pandas as pd


def load(
    store: Store | str | os.PathLike[str] | None = None,
    *,
    run_id: str | None = None,
    name: str | None = None,
    metric: str | None = None,
) -> "pd.DataFrame":
    """Results, oldest run first: a row for each target, case, side and metric.

    Args:
        store: A folder or ``s3://bucket/prefix``; by default ``BENCHGATE_STORE``, else
            ``.benchgate/store``.
        run_id: Only this run; no other run's file is fetched.
        name: Only cases of this name.
        metric: Only this metric, which leaves out failed and skipped cases.
    """
    if store is None or isinstance(store, str | os.PathLike):
        store = open_store(None if store is None else os.fspath(store))
    opened = store

    def matching_rows(run: str) -> pa.Table:
        # Filtered file by file, so that memory holds the answer and not the whole history.
        table = read_results(opened, run)
        for column, wanted in (("name", name), ("metric", metric)):
            if wanted is not None:
                table = table.filter(pc.equal(table[column], wanted))
        return table

    runs = [run for run in run_ids(opened) if run_id in (None, run)]
    with ThreadPoolExecutor(TRANSFERS) as pool:
        tables = [RESULTS.empty_table(), *pool.map(matching_rows, runs)]
    frame: pd.DataFrame = pa.concat_tables(tables).to_pandas()
    return frame
