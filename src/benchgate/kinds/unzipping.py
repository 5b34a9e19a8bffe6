"""Reading a file that may be gzipped, up to a limit."""

import gzip
import zlib
from pathlib import Path

_GZIP = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 20


def read_unzipped(path: Path, limit: int) -> bytearray:
    """Go by the content: browsers and artifact stores unzip and zip files without renaming them.

    A ValueError's message is written to follow the file's name.
    """
    data = bytearray()
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
        too_large = path.stat().st_size > limit and stream is file
        try:
            while not too_large and (chunk := stream.read(_CHUNK_BYTES)):
                data += chunk
                too_large = len(data) > limit
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"is truncated or damaged ({error})") from None
    if too_large:
        raise ValueError(f"is over the limit of {limit:,} bytes, unzipped")
    return data
