"""Python values to Arrow tables, and tables to and from Parquet, without importing pandas."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchgate.errors import InfrastructureError
from benchgate.store.schema import VERSION_KEY, check_version

_DTYPES = {pa.float64(): np.float64, pa.uint64(): np.uint64}


def build_table(schema: pa.Schema, columns: Mapping[str, Sequence[Any]]) -> pa.Table:
    """None is null, and a timestamp is microseconds since the epoch."""
    return pa.Table.from_arrays(
        [_array(columns[field.name], field.type) for field in schema], schema=schema
    )


def encode(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
    return bytes(sink.getvalue())


def decode(data: bytes, schema: pa.Schema, where: str) -> pa.Table:
    """The columns of ``schema``, with the file's own metadata."""
    with opened(data, where) as file:
        return file.read(use_threads=False).select(schema.names)


@contextmanager
def opened(data: bytes, where: str, coded: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
    """The columns in ``coded`` are read as dictionaries, which is far quicker for repeated text."""
    try:
        file = pq.ParquetFile(
            pa.BufferReader(data), page_checksum_verification=True, read_dictionary=coded
        )
        check_version(int((file.schema_arrow.metadata or {})[VERSION_KEY]), where)
        yield file
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise InfrastructureError(
            f"{where} is damaged, or benchgate did not write it ({error}); restore or remove it"
        ) from error


def _array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    # From buffers, because pa.array imports pandas to ask whether it was given a Series, and that
    # would add half a second to every pull request's run.
    buffers: list[Any] = [_bits([value is not None for value in values])]
    if kind == pa.string():
        # A benchmark's error message may hold lone surrogates, which UTF-8 cannot.
        encoded = {text: (text or "").encode(errors="backslashreplace") for text in set(values)}
        texts = [encoded[value] for value in values]
        buffers += [np.cumsum([0, *map(len, texts)], dtype=np.int32), b"".join(texts)]
    elif kind == pa.bool_():
        buffers.append(_bits(values))
    else:
        numbers = [0 if value is None else value for value in values]
        buffers.append(np.array(numbers, dtype=_DTYPES.get(kind, np.int64)))
    return pa.Array.from_buffers(kind, len(values), [pa.py_buffer(data) for data in buffers])


def _bits(flags: Sequence[Any]) -> bytes:
    return np.packbits(np.array(flags, dtype=bool), bitorder="little").tobytes()
