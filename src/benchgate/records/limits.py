"""How much input benchgate takes. More is refused at once, with a message that names the limit."""

import gzip
import zlib
from pathlib import Path

from benchgate.errors import InputError

MIB = 1024 * 1024

MAX_CASES = 1_000_000
"""Cases in a suite, before any filter."""
MAX_THREADS = 1024
MAX_COUNT = 10_000
"""Rounds of a case, or shards of a target."""
MAX_TIMEOUT = 7 * 24 * 3600

MAX_DEPTH = 32
"""Levels of nesting in a YAML or JSON file, or in a parameter's value."""
MAX_VALUE_LENGTH = 32_000
"""Characters in one value of a suite."""

# In these limits on YAML, an alias counts as all that it stands for.
MAX_SUITE_BYTES = 4 * MIB
MAX_SUITE_VALUES = 250_000
MAX_RESULT_BYTES = 16 * MIB
MAX_RESULT_VALUES = 1_000_000

MAX_TABLE_BYTES = 16 * MIB
"""A CSV file of expectations or counts."""

MAX_PROBLEMS = 100_000
"""Problems from one generator, repeats included. It is low, to end an endless one soon."""
MAX_ROCPROF_BYTES = 512 * MIB
MAX_PYPERF_BYTES = 64 * MIB
MAX_TRACE_BYTES = 1024 * MIB
"""The last two are sizes after unzipping. Parsing takes several times as much memory."""

MAX_DEFINITION_KEYS = 200_000
"""Keys in the nested dicts of a file of grouped definitions, which may nest ``MAX_DEPTH`` deep."""

MAX_GRAPHS = 10_000
MAX_GRAPH_FILE_BYTES = 512 * MIB
"""A log or a module of graphs, or a folder's ``.ir`` files together."""
MAX_GRAPH_CHARACTERS = 4_000_000
MAX_GRAPH_DEPTH = 100
"""Levels of nesting in a graph. Torch's parser recurses, so more could overflow its stack."""

_GZIP = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 20


def read_unzipped(path: Path, limit: int) -> bytearray:
    """Return a file's bytes, unzipped if need be, or raise a ValueError past ``limit`` bytes.

    Gzip is recognised by the content, because browsers and artifact stores zip and unzip files
    without renaming them. The error's message is written to follow the file's name.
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


def read_file(path: Path, shown_as: str, most: int) -> bytes:
    """Return a file's bytes. Refuse a file that cannot be read, or has more than ``most``."""
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)  # Read to find the size, as a pipe does not tell it.
    except OSError as error:
        raise InputError(f"{shown_as}: cannot be read: {error.strerror}") from None
    if len(data) > most:
        raise InputError(f"{shown_as}: the file may hold at most {most // MIB} MiB; split it")
    return data
