"""Reading the stored rows of mode ``run`` into arrays of numbers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from benchgate.history.records import Failure, Origin, StoredRun
from benchgate.records.metric import Metric
from benchgate.store.filters import Filter
from benchgate.store.location import Store
from benchgate.store.scan import scan

Codes = NDArray[np.int32]

_ORIGIN = [field.name for field in fields(Origin)]
_CASE = ["case_id", "name", "token", "threads"]
_METRIC = ["metric", "unit", "direction", "exact", "method"]
_COLUMNS = [*_ORIGIN, *_CASE, *_METRIC, "shard", "source", "value", "spread"]
_COLUMNS += ["kind", "status", "reason"]
_UNMEASURED = ["run_id", "kind", "case_id", "token", "target", "status", "reason"]
_ROW = np.dtype(
    [(name, np.int32) for name in ("origin", "case", "metric", "source")]
    + [(name, np.float64) for name in ("value", "spread")]
)


@dataclass(frozen=True, eq=False)
class Rows:
    measured: NDArray[np.void]
    """A record for each value. Its origin, case, metric and source index the lists below."""
    origins: list[Origin]
    """Oldest first."""
    cases: list[tuple[str, str, str, int]]
    """Id, name, token and threads."""
    metrics: list[tuple[Metric, str]]
    """Each with a method."""
    sources: list[str]
    runs: list[StoredRun]


def read_rows(
    store: Store, wanted: Filter, unread: set[str], renamed: Mapping[str, str] | None = None
) -> Rows:
    """Read the wanted rows. For each damaged file, add a message to ``unread``.

    ``renamed`` maps old ids to new. A wanted case gets the rows of its old ids too.
    """
    shards = _Codebook(["run_id", "target", "shard"], _ORIGIN)
    cases, sources = _Codebook(["case_id"], _CASE), _Codebook(["source"], ["source"])
    metrics = _Codebook(["metric", "method", "unit"], _METRIC)
    parts = [np.empty(0, _ROW)]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    failures: dict[str, list[Failure]] = defaultdict(list)
    renamed, wanted = renamed or {}, wanted.also("mode", ["run"])

    def tables() -> Iterator[pa.Table]:
        yield from scan(store, wanted, _COLUMNS, unread)
        seen = {case[0] for case in cases.described}
        if former := [old for old, new in renamed.items() if new in seen and old not in seen]:
            yield from scan(store, Filter(wanted.among).also("case_id", former), _COLUMNS, unread)

    for table in tables():
        part = np.empty(len(table), _ROW)
        part["origin"], part["case"] = shards.codes(table), cases.codes(table)
        part["metric"], part["source"] = metrics.codes(table), sources.codes(table)
        part["value"], part["spread"] = table["value"].to_numpy(), table["spread"].to_numpy()
        ok = Filter({"status": ["ok"]}).rows(table)
        parts.append(part[ok])
        rest = table.take(np.setdiff1d(np.arange(len(table)), ok, assume_unique=True))
        for run, kind, case_id, token, target, status, reason in _tuples(rest, _UNMEASURED):
            counts[run][status] += 1
            if status != "skipped":
                case_id = "" if kind == "shard" else renamed.get(case_id, case_id)
                failures[run].append(Failure(token, target, status, reason, case_id))
    rows = np.concatenate(parts)
    del parts

    found = [Origin(*values) for values in shards.described]
    # Count each shard's distinct cases that were ok, with the two codes packed into one integer.
    succeeded = np.unique(rows["origin"].astype(np.int64) << 32 | rows["case"]) >> 32
    for code, count in enumerate(np.bincount(succeeded)):
        counts[found[code].run_id]["ok"] += int(count)
    origins = sorted(set(found), key=lambda o: (o.started_at, o.run_id, o.target, repr(o)))
    number = {origin: index for index, origin in enumerate(origins)}
    rows["origin"] = np.array([number[origin] for origin in found], np.int32)[rows["origin"]]
    codes = {case[0]: code for code, case in enumerate(cases.described)}
    current = [codes.get(renamed.get(case_id), code) for case_id, code in codes.items()]
    rows["case"] = np.array(current, np.int32)[rows["case"]]
    by_run = defaultdict(list)
    for origin in origins:
        by_run[origin.run_id].append(origin)
    return Rows(
        rows[np.isfinite(rows["value"])],
        origins,
        cases.described,
        [(Metric(*values), method) for *values, method in metrics.described],
        [source for (source,) in sources.described],
        [
            StoredRun(
                run,
                tuple(sorted(own, key=lambda origin: origin.commit is None)),
                dict(+counts[run]),
                tuple(sorted(failures[run], key=lambda failure: (failure.target, failure.token))),
            )
            for run, own in by_run.items()
        ],
    )


class _Codebook:
    """Gives a number to each distinct combination of the ``keys`` columns, across tables."""

    def __init__(self, keys: Sequence[str], columns: Sequence[str]) -> None:
        self._keys, self._columns = keys, columns
        self._numbers: dict[tuple[Any, ...], int] = {}
        self.described: list[Any] = []
        """For each number, ``columns`` of the first row that had it."""

    def codes(self, table: pa.Table) -> Codes:
        """Return each row's number."""
        combined = np.zeros(len(table), np.int64)
        for key in self._keys:
            column = table[key].combine_chunks().dictionary_encode()
            combined *= len(column.dictionary) + 1
            combined += column.indices.fill_null(len(column.dictionary)).to_numpy()
        _, first, inverse = np.unique(combined, return_index=True, return_inverse=True)
        keys = _tuples(table.select(self._keys).take(first), self._keys)
        codes = np.array([self._numbers.setdefault(key, len(self._numbers)) for key in keys])
        if len(new := first[codes >= len(self.described)]):
            self.described += _tuples(table.take(new), self._columns)
        return codes.astype(np.int32)[inverse]


def _tuples(table: pa.Table, names: Sequence[str]) -> list[tuple[Any, ...]]:
    columns = [
        column.cast(pa.string()).to_numpy()
        if pa.types.is_dictionary(column.type)
        else column.to_pylist()
        for column in table.select(names).columns
    ]
    return list(zip(*columns, strict=True))
