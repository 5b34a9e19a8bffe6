"""The results in a client's file, whichever way they are laid out."""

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
"""The keys that a result may have only once. Of any other the last counts: rocRoller's flat
results have some twice, and so do Google Benchmark's when a counter is called ``threads``."""

_SECTIONS = ("problem", "solution", "benchmark")
_OF_THE_RUN = {
    *("kernelExecute", "kernelGenerate", "kernelAssemble", "checked", "correct", "rnorm"),
    *("sgprCount", "vgprCount", "agprCount", "ldsBytes", "version", "device", "path", "client"),
    *("numWarmUp", "numOuter", "numInner", "numRuns", "noCheck", "visualize"),
}
_DECIMAL = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_MISFILED = ("workgroupMappingValue", "numWGs")
"""rocRoller writes these under ``benchmark``, though they tell its problems apart."""


class ResultError(Exception):
    """A client's file gives no measurement."""

    def __init__(self, reason: str, status: Status = "failed") -> None:
        super().__init__(reason)
        self.reason, self.status = reason, status


def flatten(document: Document, sections: Collection[str] = _SECTIONS) -> Document:
    """Later sections win, and so do their ``types``."""
    flat: Document = {}
    for part in (document, *(document.get(name) for name in sections)):
        if isinstance(part, dict):
            flat |= part | (part["types"] if isinstance(part.get("types"), dict) else {})
    merged = (*_SECTIONS, "types")
    return {k: v for k, v in flat.items() if not (k in merged and isinstance(v, dict))}


def identity(document: Document) -> Document:
    """The fields of the problem and its solution, which are the same in every run of it."""
    whole = flatten(document)
    fields = flatten(document, _SECTIONS[:2]) | {k: whole[k] for k in _MISFILED if k in whole}
    return {name: _as_number(value) for name, value in fields.items() if name not in _OF_THE_RUN}


def _as_number(value: Any) -> Any:
    """Versions of one client write 2, 2.0 and "2"."""
    if isinstance(value, str) and _DECIMAL.fullmatch(value):
        value = float(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def find(document: Document, field: str) -> Any:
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
    """M, N and K, or nothing unless a flat result has all three."""
    sizes = [str(_as_number(fields.get(name))) for name in "MNK"]
    return tuple(map(int, sizes)) if all(s.isdecimal() and len(s) < 20 for s in sizes) else ()


def number(value: Any, field: str) -> float:
    """A list stands for its mean. Text is converted too, as some programs quote every value."""
    if isinstance(value, list) and value:
        return statistics.fmean(number(item, field) for item in value)
    if not isinstance(value, bool):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            if 0 <= (amount := float(value)) < 1e100:
                return amount
    raise ResultError(f"the result is malformed: {field} is {value!r:.60}, not a number from 0 up")
