"""A checksum of a whole Parquet file, kept just before its footer, where no reader looks.

Parquet's own cover the pages' contents, but neither their headers nor the footer, and one wrong
bit there can give other values with no error. Unlike metadata, this one is not carried over,
stale, when another program rewrites the file.
"""

import zlib

_MARK = b"benchgate.crc32:"
_SIZE = 4


def with_checksum(data: bytes) -> bytes:
    footer = _footer(data)
    return b"".join([data[:footer], _MARK, _checksum(data, footer, footer), data[footer:]])


def fails_checksum(data: bytes) -> bool:
    footer = _footer(data)
    mark = footer - _SIZE - len(_MARK)
    if not data.startswith(_MARK, mark):
        return False
    return data[footer - _SIZE : footer] != _checksum(data, mark, footer)


def _footer(data: bytes) -> int:
    """A file ends with its footer, the footer's length, and ``PAR1``."""
    return len(data) - 8 - int.from_bytes(data[-8:-4], "little")


def _checksum(data: bytes, pages_end: int, footer: int) -> bytes:
    view = memoryview(data)
    return zlib.crc32(view[footer:], zlib.crc32(view[:pages_end])).to_bytes(_SIZE, "little")
