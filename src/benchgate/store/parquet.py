"""Building Arrow tables, and writing and reading them as Parquet files with a checksum."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from benchgate.store import DamagedFileError
from benchgate.store.documents import check_version
from benchgate.store.schema import VERSION_KEY

_CHECKSUM_MARK = b"benchgate.crc32:"
_CHECKSUM_SIZE = 4


def build_table(schema: pa.Schema, rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    """Return the rows as a table with the columns of ``schema``. One that a row lacks is null.

    Lone surrogates, which a benchmark's output may hold and UTF-8 cannot, are written as escapes.
    """
    try:
        records = pa.array(rows, pa.struct(schema))
    except UnicodeEncodeError:
        escaped = [{name: _escaped(value) for name, value in row.items()} for row in rows]
        records = pa.array(escaped, pa.struct(schema))
    return pa.table(records.flatten(), schema=schema)


def encode(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    # Pages are of version 1, since fastparquet fails on nulls in newer pyarrow's version 2.
    pq.write_table(
        table, sink, compression="zstd", write_page_checksum=True, data_page_version="1.0"
    )
    return _with_checksum(bytes(sink.getvalue()))


def decode(data: bytes, schema: pa.Schema, where: str) -> pa.Table:
    """Return the file's columns of ``schema``, with the file's own metadata."""
    with opened(data, schema, where) as file:
        return file.read(use_threads=False).select(schema.names)


@contextmanager
def opened(
    data: bytes, schema: pa.Schema, where: str, dictionary_columns: Sequence[str] = ()
) -> Iterator[pq.ParquetFile]:
    """Open a Parquet file, after checking its checksum, its format version and its columns.

    A failed check, or a failure to read inside the block, raises DamagedFileError naming ``where``.
    ``dictionary_columns`` are read as Arrow dictionaries, which is far quicker for repeated text.
    """
    try:
        if _fails_checksum(data):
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
            read_dictionary=dictionary_columns,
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


def _escaped(value: Any) -> Any:
    return value.encode(errors="backslashreplace") if isinstance(value, str) else value


def _with_checksum(data: bytes) -> bytes:
    """Insert a checksum of the whole file just before its footer, where no reader looks.

    Parquet's own checksums cover neither the pages' headers nor the footer, and one wrong bit there
    can give other values with no error. Ours is kept out of the metadata, because another program
    that rewrites the file would carry it over, stale.
    """
    footer = _footer_start(data)
    return b"".join([data[:footer], _CHECKSUM_MARK, _checksum(data, footer, footer), data[footer:]])


def _fails_checksum(data: bytes) -> bool:
    """Return whether the file has a checksum that does not match. A file with none passes."""
    footer = _footer_start(data)
    mark = footer - _CHECKSUM_SIZE - len(_CHECKSUM_MARK)
    if not data.startswith(_CHECKSUM_MARK, mark):
        return False
    return data[footer - _CHECKSUM_SIZE : footer] != _checksum(data, mark, footer)


def _footer_start(data: bytes) -> int:
    """Return the footer's offset. A file ends with the footer, its length, and ``PAR1``."""
    return len(data) - 8 - int.from_bytes(data[-8:-4], "little")


def _checksum(data: bytes, pages_end: int, footer: int) -> bytes:
    view = memoryview(data)
    crc = zlib.crc32(view[footer:], zlib.crc32(view[:pages_end]))
    return crc.to_bytes(_CHECKSUM_SIZE, "little")
