"""Reading the YAML or JSON file that a client wrote."""

import itertools
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from benchgate.kinds.command.documents import Document, ResultError

MAX_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 32
MAX_VALUES = 1_000_000

_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"


def read_result_file(path: Path) -> list[Document]:
    """Give its results as JSON values, whether they are documents or the items of a list."""
    if not path.is_file():
        raise ResultError(f"the result file {path.name} is missing")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("it is over 16 MiB")
        count = itertools.count()
        documents = [_plain(document, 0, count) for document in _parse(path.read_bytes())]
    # PyYAML raises the last two for a value that does not fit its tag.
    except (OSError, ValueError, yaml.YAMLError, LookupError, AttributeError) as error:
        why = " ".join(str(error).replace('in "<byte string>", ', "at ").split())[:300]
        raise ResultError(f"the result file is malformed: {why}") from None
    results = [
        item
        for document in documents
        for item in (document if isinstance(document, list) else [document])
        if item is not None
    ]
    for item in results:
        if not isinstance(item, dict):
            raise ResultError(f"the result file is malformed: {item!r:.60} is not a mapping")
    return results


def _parse(data: bytes) -> list[Any]:
    try:
        return [json.loads(data)]  # First, as YAML refuses JSON's tabs.
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except ValueError:
        pass
    # libyaml's composer recurses in C, where a deep file would crash the run.
    depth = 0
    for event in yaml.parse(data, Loader=yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
    return list(yaml.load_all(data, Loader=yaml.CSafeLoader))


def _plain(value: Any, depth: int, count: Iterator[int]) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    if next(count) > MAX_VALUES:
        raise ValueError(f"it has more than {MAX_VALUES:,} values, with aliases expanded")
    if isinstance(value, dict):
        return {str(key): _plain(item, depth + 1, count) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, depth + 1, count) for item in value]
    if value is None or isinstance(value, int) or (type(value) is float and math.isfinite(value)):
        return value
    return str(value).encode(errors="backslashreplace").decode()
