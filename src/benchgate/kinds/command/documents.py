"""Reads fields from a client's result, whether it is flat or has sections."""

import contextlib
import re
import statistics
from collections.abc import Collection
from typing import Any

from benchgate.records.result import Status

Document = dict[str, Any]

MEASURED = (
    *("kernelExecute", "kernelGenerate", "kernelAssemble", "checked", "correct", "benchmark"),
    *("benchmarks", "real_time", "cpu_time"),
)
"""The keys that a result may have only once.

For any other repeated key, the last value counts. rocRoller's flat results repeat some, and so do
Google Benchmark's when a counter is called ``threads``.
"""

_SECTIONS = ("problem", "solution", "benchmark")
_OF_THE_RUN = {
    *("kernelExecute", "kernelGenerate", "kernelAssemble", "checked", "correct", "rnorm"),
    *("sgprCount", "vgprCount", "agprCount", "ldsBytes", "version", "device", "path", "client"),
    *("numWarmUp", "numOuter", "numInner", "numRuns", "noCheck", "visualize"),
}
_DECIMAL = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_MISFILED = ("workgroupMappingValue", "numWGs")
"""Fields that tell rocRoller's problems apart, though it writes them under ``benchmark``."""


class ResultError(Exception):
    """A client's file gives no measurement."""

    def __init__(self, reason: str, status: Status = "failed") -> None:
        super().__init__(reason)
        self.reason, self.status = reason, status


def flatten(document: Document, sections: Collection[str] = _SECTIONS) -> Document:
    """Merge a result's sections, and each one's ``types``, into one dict. Later ones win."""
    flat: Document = {}
    for part in (document, *(document.get(name) for name in sections)):
        if isinstance(part, dict):
            flat |= part | (part["types"] if isinstance(part.get("types"), dict) else {})
    merged = (*_SECTIONS, "types")
    return {k: v for k, v in flat.items() if not (k in merged and isinstance(v, dict))}


def identity(document: Document) -> Document:
    """Return the fields that say which problem a result is for, and not how its run went."""
    whole = flatten(document)
    fields = flatten(document, _SECTIONS[:2]) | {k: whole[k] for k in _MISFILED if k in whole}
    return {name: _as_number(value) for name, value in fields.items() if name not in _OF_THE_RUN}


def _as_number(value: Any) -> Any:
    """Return 2 for each of 2, 2.0 and "2", which different versions of one client write."""
    if isinstance(value, str) and _DECIMAL.fullmatch(value):
        value = float(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def find(document: Document, field: str) -> Any:
    """Return a field's value. Dots in its name lead into nested mappings."""
    value: Any = flatten(document)
    if field in value:
        return value[field]
    keys = field.split(".")
    value = document if keys[0] in document else value
    for key in keys:
        if not isinstance(value, dict) or key not in value:
            known = ", ".join(list(flatten(document))[:20])
            raise ResultError(f'the result has no field "{field}"; it has: {known}')
        value = value[key]
    return value


def gemm_sizes(fields: Document) -> tuple[int, ...]:
    """Return M, N and K from a flat result, or () unless it has all three."""
    sizes = [str(_as_number(fields.get(name))) for name in "MNK"]
    return tuple(map(int, sizes)) if all(s.isdecimal() and len(s) < 20 for s in sizes) else ()


def number(value: Any, field: str) -> float:
    """Return a field's value as a number from 0 up. Text is converted, and a list averaged."""
    if isinstance(value, list) and value:
        return statistics.fmean(number(item, field) for item in value)
    if not isinstance(value, bool):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            if 0 <= (amount := float(value)) < 1e100:
                return amount
    raise ResultError(f"the result is malformed: {field} is {value!r:.60}, not a number from 0 up")
