"""Which rows of a results file are wanted."""

import functools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from benchgate.errors import InputError


@dataclass(frozen=True)
class Filter:
    """A row must meet every condition."""

    among: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For a text column, the values that it may have."""
    containing: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For a text column, texts of which it must hold one, in either letter case."""
    beginning: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For a text column, prefixes of which it must have one, in either letter case."""
    since: datetime | None = None
    until: datetime | None = None
    """With ``since``, bounds on ``started_at``; a run that started at ``until`` is left out."""

    def __post_init__(self) -> None:
        # Refuse what is not valid text now. Later, Arrow's error would be blamed on an open file.
        for condition in (self.among, self.containing, self.beginning):
            for name, texts in condition.items():
                for text in texts:
                    if not isinstance(text, str) or re.search("[\ud800-\udfff]", text):
                        raise InputError(f"a {name} to look for must be text, and {text!a} is not")

    @property
    def columns(self) -> set[str]:
        dated = ["started_at"] if self.since or self.until else []
        return {*self.among, *self.containing, *self.beginning, *dated}

    def also(self, column: str, values: Collection[str]) -> "Filter":
        """Return a filter that also requires ``column`` to have one of ``values``."""
        allowed = set(values).intersection(self.among.get(column, values))
        return replace(self, among={**self.among, column: allowed})

    def rows(self, table: pa.Table) -> NDArray[np.intp]:
        """Return the indexes of the matching rows. Columns that ``table`` lacks are not tested."""
        kept = np.ones(table.num_rows, bool)
        for name in self.columns.intersection(table.column_names):
            # Each distinct value is tested once, and not each row.
            column = table[name].combine_chunks().dictionary_encode()
            passed = self._passes(name, column.dictionary).take(column.indices)
            kept &= passed.fill_null(False).to_numpy(zero_copy_only=False)
        return np.flatnonzero(kept)

    def _passes(self, name: str, values: pa.Array) -> pa.Array:
        tests = []
        if name in self.among:
            tests.append(pc.is_in(values, pa.array(list(self.among[name]), pa.string())))
        for find, wanted in (
            (pc.match_substring, self.containing),
            (pc.starts_with, self.beginning),
        ):
            if name in wanted:
                # Lower both sides. Arrow's ignore_case uses a regex, which refuses long text.
                texts = pc.utf8_lower(pa.array(list(wanted[name]), pa.string())).to_pylist()
                found = [find(pc.utf8_lower(values), text) for text in texts]
                tests.append(functools.reduce(pc.or_, found))
        for compare, bound in ((pc.greater_equal, self.since), (pc.less, self.until)):
            if bound and name == "started_at":
                tests.append(compare(values, pa.scalar(bound)))
        return functools.reduce(pc.and_, tests)


def matching_rows(file: pq.ParquetFile, wanted: Filter, columns: Sequence[str]) -> pa.Table:
    """Read ``columns`` of the wanted rows, and a column ``row`` that orders those of one run."""
    rows = wanted.rows(file.read(sorted(wanted.columns) or ["shard"], use_threads=False))
    if not len(rows):
        return pa.table({})
    # Stop reading at the last wanted row.
    batches, needed = [], int(rows[-1]) + 1
    for batch in file.iter_batches(needed, columns=[*columns, "row"], use_threads=False):
        batches.append(batch)
        if sum(map(len, batches)) >= needed:
            break
    table = pa.Table.from_batches(batches).take(rows)
    if "row" not in table.column_names:
        table = table.append_column("row", pa.array(rows))
    return table.select([*columns, "row"])
