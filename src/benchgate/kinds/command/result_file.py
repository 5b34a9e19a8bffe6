"""Reading the YAML or JSON file that a client wrote."""

import contextlib
import functools
import itertools
import json
import math
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from benchgate.kinds.command.documents import MEASURED, Document, ResultError
from benchgate.records.limits import MAX_DEPTH, MAX_RESULT_BYTES, MAX_RESULT_VALUES, MIB
from benchgate.suite.yaml_builder import Builder, RefusedError, Unquoted, YamlDict, line_of

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"[-+]?(?!0[0-9])([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
"""A decimal number. One with a leading zero or a longer exponent may be a commit, so stays text."""
_COLLECTION_TAGS = {None, "!", "tag:yaml.org,2002:seq", "tag:yaml.org,2002:map"}
_SCALAR_TYPES = ("str", "int", "float", "bool", "null")
_SCALAR_TAGS = {None, "!", *(f"tag:yaml.org,2002:{name}" for name in _SCALAR_TYPES)}


def read_result_file(path: Path, mapped: Collection[str] = ()) -> list[Document]:
    """Return the file's results as JSON values, whether they are documents or the items of a list.

    ``mapped`` has the keys that lead to the entry's own metrics.
    """
    if not path.is_file():
        raise ResultError(f"the result file {path.name} is missing")
    try:
        if path.stat().st_size > MAX_RESULT_BYTES:
            raise ValueError(f"it is over {MAX_RESULT_BYTES // MIB} MiB")
        documents = list(map(_storable, _parse(path.read_bytes(), {*MEASURED, *mapped})))
    except (OSError, ValueError, yaml.YAMLError) as error:
        why = " ".join(str(error).replace('in "<byte string>", ', "at ").split())[:300]
        raise ResultError(f"the result file is malformed: {_text(why)}") from None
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


def _parse(data: bytes, measured: Collection[str]) -> list[Any]:
    # Try JSON first, as YAML allows neither its tabs nor an object on each line.
    pair_up = functools.partial(_pair_up, measured)
    try:
        with contextlib.suppress(json.JSONDecodeError, UnicodeDecodeError):
            return [json.loads(data, object_pairs_hook=pair_up)]
        with contextlib.suppress(json.JSONDecodeError, UnicodeDecodeError):
            lines = filter(str.strip, data.decode(json.detect_encoding(data)).split("\n"))
            return [json.loads(f"[{','.join(lines)}]", object_pairs_hook=pair_up)]
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    # Refuse YAML that may be cut short. It would still parse, with 123456 read as 123.
    if data.startswith(b"---") and data[-1:].isdigit():
        raise ValueError("it ends in a digit, so it may be cut short; end it with a newline")

    def check_repeat(mapping: YamlDict, key: str, value: Any, line: int) -> None:
        if key in measured:
            pair_up([(key, _storable(mapping[key])), (key, _storable(value))])

    builder = Builder(MAX_RESULT_VALUES, MAX_RESULT_BYTES, _check_tag, check_repeat)
    try:
        return [document for document, _ in builder.documents(data)]
    except RefusedError as error:
        raise ValueError(f"line {error.line}: {error}") from None


def _check_tag(event: Any) -> None:
    if event.tag not in (_SCALAR_TAGS if isinstance(event, yaml.ScalarEvent) else _COLLECTION_TAGS):
        raise RefusedError(line_of(event), f'the tag "{event.tag}" is not supported')


def _unquoted(text: str) -> Any:
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return _WORDS.get(text.lower(), text)


def _pair_up(measured: Collection[str], pairs: list[tuple[str, Any]]) -> Document:
    """Make a mapping of pairs. Refuse two different values for a key that holds a measurement."""
    document = dict(pairs)
    for key, value in pairs if len(document) < len(pairs) else ():
        if key in measured and value is not document[key] and value != document[key]:
            raise ValueError(f'it has the key "{key}" twice; put "---" between two results')
    return document


def _storable(value: Any) -> Any:
    """Return a value as strict JSON, with its unquoted scalars read. Refuse one past the limits."""
    count = itertools.count(1)

    def convert(value: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        if next(count) > MAX_RESULT_VALUES:
            raise ValueError(f"more than {MAX_RESULT_VALUES:,} values")
        if isinstance(value, dict):
            return {_text(key): convert(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [convert(item, depth + 1) for item in value]
        if isinstance(value, Unquoted):
            value = _unquoted(value)
        is_finite = isinstance(value, int) or (type(value) is float and math.isfinite(value))
        return value if value is None or is_finite else _text(str(value))

    return convert(value, 1)


def _text(text: str) -> str:
    """Return text that UTF-8 can hold, with any lone surrogate spelled as an escape."""
    return text.encode(errors="backslashreplace").decode()
