"""Stored results as a DataFrame."""

import os
from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING

import pyarrow as pa

from benchgate.errors import InputError
from benchgate.store.filters import Filter
from benchgate.store.location import Store, open_store
from benchgate.store.scan import scan
from benchgate.store.schema import RESULTS

if TYPE_CHECKING:
    import pandas as pd

Values = str | Iterable[str] | None


def load(
    store: Store | str | os.PathLike[str] | None = None,
    *,
    run_id: Values = None,
    name: Values = None,
    metric: Values = None,
    case_id: Values = None,
    suite: Values = None,
    mode: Values = None,
    target: Values = None,
    branch: Values = None,
    commit: Values = None,
    method: Values = None,
    fingerprint: Values = None,
    since: date | str | None = None,
    until: date | str | None = None,
) -> "pd.DataFrame":
    """Return results, oldest run first: a row for each target, case, side and metric.

    A filter is named for its column, and takes a value or several, which match exactly.

    Args:
        store: A folder or ``s3://bucket/prefix``; by default ``BENCHGATE_STORE``, else
            ``.benchgate/store``.
        run_id: Only these runs; no other run's file is fetched.
        metric: Only these metrics, which leaves out failed and skipped cases.
        since: Only runs that started then or later: a date, a time, or either in ISO 8601.
            It is in UTC unless it names a zone.
        until: Only runs that started before then.
    """
    given = {column: values for column, values in locals().items() if column in RESULTS.names}
    if store is None or isinstance(store, str | os.PathLike):
        store = open_store(None if store is None else os.fspath(store))
    among = {
        column: [values]
        if isinstance(values, str) or not isinstance(values, Iterable)
        else [*values]
        for column, values in given.items()
        if values is not None
    }
    wanted = Filter(among, since=_utc_time("since", since), until=_utc_time("until", until))
    schema = RESULTS.append(pa.field("row", pa.int64()))
    rows = pa.concat_tables(list(scan(store, wanted, RESULTS.names)) or [schema.empty_table()])
    rows = rows.cast(schema)
    rows = rows.sort_by([("run_id", "ascending"), ("row", "ascending")])
    frame: pd.DataFrame = rows.drop_columns("row").to_pandas()
    return frame


def _utc_time(name: str, given: date | str | None) -> datetime | None:
    if given is None:
        return None
    try:
        moment = datetime.fromisoformat(given if isinstance(given, str) else given.isoformat())
    except (ValueError, AttributeError):
        raise InputError(f'{name}="{given}" is not a date; write it as 2026-01-31') from None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
