"""Python values to Arrow tables, and tables to and from Parquet, without importing pandas."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from benchgate.store.checksum import fails_checksum, with_checksum
from benchgate.store.documents import check_version
from benchgate.store.errors import DamagedFileError
from benchgate.store.schema import VERSION_KEY

_DTYPES = {pa.float64(): np.float64, pa.uint64(): np.uint64}


def build_columns(
    schema: pa.Schema, columns: Mapping[str, Sequence[Any]], rows: ArrayLike | None = None
) -> dict[str, pa.Array]:
    """Some of a table's columns. None is null, and a timestamp is microseconds since the epoch.

    With ``rows``, a row has the value at that position, so what many rows share is given once.
    """
    arrays = {name: _array(values, schema.field(name).type) for name, values in columns.items()}
    if rows is None:
        return arrays
    positions = _positions(rows)
    return {name: array.take(positions) for name, array in arrays.items()}


def build_table(schema: pa.Schema, columns: Mapping[str, pa.Array], length: int) -> pa.Table:
    """A column that is not given is null."""
    arrays = [columns.get(field.name) or pa.nulls(length, field.type) for field in schema]
    return pa.Table.from_arrays(arrays, schema=schema)


def encode(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    # Newer pyarrow writes pages of version 2, whose nulls fastparquet fails on.
    pq.write_table(
        table, sink, compression="zstd", write_page_checksum=True, data_page_version="1.0"
    )
    return with_checksum(bytes(sink.getvalue()))


def decode(data: bytes, schema: pa.Schema, where: str) -> pa.Table:
    """The columns of ``schema``, with the file's own metadata."""
    with opened(data, schema, where) as file:
        return file.read(use_threads=False).select(schema.names)


@contextmanager
def opened(
    data: bytes, schema: pa.Schema, where: str, coded: Sequence[str] = ()
) -> Iterator[pq.ParquetFile]:
    """A file that has the columns of ``schema``. What fails in the block is blamed on the file.

    The columns in ``coded`` are read as dictionaries, which is far quicker for repeated text.
    """
    try:
        if fails_checksum(data):
            raise ValueError("its checksum does not match")
        footer = pq.read_metadata(pa.BufferReader(data))
        if VERSION_KEY not in (footer.metadata or {}):
            raise ValueError("it has no format version")
        check_version(int(footer.metadata[VERSION_KEY]), where)
        if wrong := set(_typed(schema)).difference(_typed(footer.schema.to_arrow_schema())):
            raise ValueError(f"its column {min(name for name, _ in wrong)} is missing or changed")
        yield pq.ParquetFile(
            pa.BufferReader(data),
            metadata=footer,
            page_checksum_verification=True,
            read_dictionary=coded,
        )
    except MemoryError:  # Arrow's is an ArrowException too, and is no fault of the file's.
        raise
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        cause = " ".join(str(error).split())[:200]
        raise DamagedFileError(
            f"{where} is damaged, or benchgate did not write it ({cause}); restore or remove it"
        ) from error


def _typed(schema: pa.Schema) -> Iterator[tuple[str, int]]:
    return zip(schema.names, (kind.id for kind in schema.types), strict=True)


def _array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    # From buffers, because pa.array imports pandas to ask whether it was given a Series, and that
    # would add half a second to every pull request's run.
    if kind == pa.string():
        return _texts(values)
    present = None
    if NoneType in set(map(type, values)):
        present = _bits([value is not None for value in values])
        values = [0 if value is None else value for value in values]
    if kind == pa.bool_():
        return _from_buffers(kind, len(values), present, _bits(values))
    numbers = np.fromiter(values, _DTYPES.get(kind, np.int64), len(values))
    return _from_buffers(kind, len(values), present, numbers)


def _texts(values: Sequence[str | None]) -> pa.Array:
    distinct = dict(zip(dict.fromkeys(values), count()))
    # A benchmark's error message may hold lone surrogates, which UTF-8 cannot.
    texts = [text.encode("utf-8", "backslashreplace") if text else b"" for text in distinct]
    present = _bits([text is not None for text in distinct])
    offsets = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    array = _from_buffers(pa.string(), len(texts), present, offsets, b"".join(texts))
    return array.take(_positions(np.fromiter(map(distinct.get, values), np.int64, len(values))))


def _positions(rows: ArrayLike) -> pa.Array:
    numbers = np.asarray(rows, np.int64)
    return _from_buffers(pa.int64(), len(numbers), None, numbers)


def _from_buffers(kind: pa.DataType, length: int, *contents: Any) -> pa.Array:
    buffers = [None if data is None else pa.py_buffer(data) for data in contents]
    return pa.Array.from_buffers(kind, length, buffers)


def _bits(flags: Sequence[Any]) -> bytes:
    return np.packbits(np.fromiter(flags, bool, len(flags)), bitorder="little").tobytes()
