"""One item under ``benchmarks:``, checked against the options of its kind."""

import dataclasses
import functools
import math
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from benchgate.errors import InputError
from benchgate.plugins import DEFAULT_KIND, load_kind, registered_kinds
from benchgate.records.suite import Entry
from benchgate.suite import values
from benchgate.suite.document import Node


def read_entry(node: Node, folder: Path) -> Entry:
    if isinstance(node.value, str):
        raise node.error(f'a benchmark needs keys, as in "- path: {node.value or "ops.py"}"')
    pairs = dict(values.pairs(node, "a benchmark"))
    kind = DEFAULT_KIND
    if "kind" in pairs:
        kind = values.choice(pairs.pop("kind"), "kind", registered_kinds())
    options_type = load_kind(kind).options
    keys = [f.name for f in dataclasses.fields(options_type) if f.metadata.get("key", True)]
    values.pairs(node, kind, ["kind", *keys])
    pairs = {key: child for key, child in pairs.items() if child.value != "" or child.quoted}
    given = values.typed(Node(pairs, node.where), kind, options_type, folder)
    adapter = _adapter(options_type)
    try:
        options = adapter.validate_python(given)
    except ValidationError as error:
        raise _locate(error, node, pairs, kind) from None
    except InputError as error:
        raise node.error(str(error)) from None
    grid = getattr(options, "grid", {})
    size = math.prod(map(len, grid.values())) if grid else 0
    return Entry(kind, adapter.dump_python(options, mode="json"), node.where, size)


@functools.cache
def _adapter(options_type: type) -> TypeAdapter[object]:
    return TypeAdapter(options_type)


def _locate(error: ValidationError, entry: Node, pairs: dict[str, Node], kind: str) -> InputError:
    first = error.errors()[0]
    field = ".".join(map(str, first["loc"]))
    node = pairs.get(str(first["loc"][0]), entry) if field else entry
    if first["type"] == "missing":
        return node.error(f'kind "{kind}" needs "{field}"; add it')
    message = first["msg"].removeprefix("Value error, ")
    return node.error(f"{field}: {message}" if field else message)
