"""Reading the YAML or JSON file that a client wrote."""

import collections
import contextlib
import functools
import itertools
import json
import math
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import yaml

from benchgate.kinds.command.documents import MEASURED, Document, ResultError
from benchgate.records.limits import MAX_DEPTH, MAX_RESULT_BYTES, MAX_RESULT_VALUES, MIB
from benchgate.suite.yaml_limits import Size, within

_Pairs = list[tuple[str, Any]]

_LIMIT = Size(MAX_DEPTH, MAX_RESULT_VALUES, MAX_RESULT_BYTES)
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"[-+]?(?!0[0-9])([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
"""With a leading zero or a longer exponent it may be a commit, so it stays text."""
_UNTAGGED = {f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map")}
_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}


def read_result_file(path: Path, mapped: Collection[str] = ()) -> list[Document]:
    """Give its results as JSON values, whether they are documents or the items of a list.

    ``mapped`` has the keys that lead to the entry's own metrics.
    """
    if not path.is_file():
        raise ResultError(f"the result file {path.name} is missing")
    try:
        if path.stat().st_size > MAX_RESULT_BYTES:
            raise ValueError(f"it is over {MAX_RESULT_BYTES // MIB} MiB")
        pair_up = functools.partial(_pair_up, {*MEASURED, *mapped})
        count = itertools.count(1)
        documents = [_plain(document, 1, count) for document in _parse(path.read_bytes(), pair_up)]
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


def _parse(data: bytes, pair_up: Callable[[_Pairs], Document]) -> list[Any]:
    # JSON first, as YAML refuses its tabs, and an object on each line.
    for read in (_json, _json_lines):
        try:
            with contextlib.suppress(json.JSONDecodeError, UnicodeDecodeError):
                return [read(data, pair_up)]
        except RecursionError:
            raise ValueError(_TOO_DEEP) from None
    # Any start of such a file is valid YAML, so only this shows that 123 was to be 123456.
    if data.startswith(b"---") and data[-1:].isdigit():
        raise ValueError("it ends in a digit, so it may be cut short; end it with a newline")
    collections.deque(within(_LIMIT, yaml.parse(data, yaml.CBaseLoader)), maxlen=0)
    return [_value(node, pair_up) for node in yaml.compose_all(data, yaml.CBaseLoader)]


def _json(data: bytes, pair_up: Callable[[_Pairs], Document]) -> Any:
    return json.loads(data, object_pairs_hook=pair_up)


def _json_lines(data: bytes, pair_up: Callable[[_Pairs], Document]) -> Any:
    lines = data.decode(json.detect_encoding(data)).split("\n")
    return json.loads(f"[{','.join(filter(str.strip, lines))}]", object_pairs_hook=pair_up)


def _value(node: yaml.Node, pair_up: Callable[[_Pairs], Document]) -> Any:
    """PyYAML's own guesses would read a padded ``000123`` as 83, and ``1:30`` as 90."""
    if isinstance(node, yaml.ScalarNode) and node.tag in _TYPED:
        return _unquoted(node.value)
    if node.tag not in _UNTAGGED:
        raise ValueError(f'line {node.start_mark.line + 1} has the tag "{node.tag}"')
    if isinstance(node, yaml.ScalarNode):
        return node.value if node.style else _unquoted(node.value)
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, pair_up) for item in node.value]
    if not all(isinstance(key, yaml.ScalarNode) for key, _ in node.value):
        raise ValueError(
            f"the mapping at line {node.start_mark.line + 1} has a key that is not text"
        )
    own = pair_up([(key.value, _value(item, pair_up)) for key, item in node.value])
    merged = own.pop("<<", [])
    for source in merged if isinstance(merged, list) else [merged]:
        if not isinstance(source, dict):
            raise ValueError('"<<" merges mappings only')
        own |= {key: item for key, item in source.items() if key not in own}
    return own


def _unquoted(text: str) -> Any:
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return _WORDS.get(text.lower(), text)


def _pair_up(measured: Collection[str], pairs: _Pairs) -> Document:
    document = dict(pairs)
    for key, value in pairs if len(document) < len(pairs) else ():
        if key in measured and value is not document[key] and value != document[key]:
            raise ValueError(f'it has the key "{key}" twice; put "---" between two results')
    return document


def _plain(value: Any, depth: int, count: Iterator[int]) -> Any:
    """Keep to what can be stored."""
    if depth > MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    if next(count) > MAX_RESULT_VALUES:
        raise ValueError(f"more than {MAX_RESULT_VALUES:,} values")
    if isinstance(value, dict):
        return {_text(key): _plain(item, depth + 1, count) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, depth + 1, count) for item in value]
    if value is None or isinstance(value, int) or (type(value) is float and math.isfinite(value)):
        return value
    return _text(str(value))


def _text(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
