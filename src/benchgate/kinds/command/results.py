"""From the results in a client's file to metrics."""

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence

from benchgate.harness.workload import Reading
from benchgate.kinds.command import google
from benchgate.kinds.command.documents import (
    Document,
    ResultError,
    find,
    flatten,
    gemm_sizes,
    identity,
    number,
)
from benchgate.kinds.command.mapping import Mapped
from benchgate.records.metric import FLOPS, TIME, Metric

_REPORTED = "reported by the client"
_PHASES = (Metric("kernelGenerate", "s"), Metric("kernelAssemble", "s"))
_RESOURCES = (
    *(Metric(name, "registers") for name in ("sgprCount", "vgprCount", "agprCount")),
    Metric("ldsBytes", "B"),
)


def read_results(documents: Sequence[Document], mapping: Mapping[str, Mapped]) -> list[Reading]:
    """Results of one problem are repeats. Different ones get metrics such as ``time[2]``."""
    mapping = {name: mapped for name, mapped in mapping.items() if mapped.is_read}
    if documents and google.is_report(documents[0]):
        groups = google.benchmarks(documents[0])
        parts = {name: google.values(rows) for name, rows in groups.items()}
    else:
        groups = _by_problem(documents, mapping)
        parts = {name: _means([_rrperf(row) for row in rows]) for name, rows in groups.items()}
    if not parts:
        raise ResultError("the result file holds no result")
    for name, rows in groups.items():
        parts[name] |= _means([mapped_values(row, mapping) for row in rows])
        if TIME not in parts[name] and not mapping:
            raise ResultError(
                "the result has no time in kernelExecute; "
                f"map one of its fields under metrics: {', '.join(list(flatten(rows[0]))[:20])}"
            )
        if parts[name].get(TIME) == 0:
            raise ResultError("the result is malformed: its time is 0")
    if len(parts) == 1:
        return [Reading(m, _REPORTED, value) for p in parts.values() for m, value in p.items()]
    readings = [
        Reading(Metric(f"{metric.name}[{name}]", metric.unit, metric.better), _REPORTED, value)
        for name, part in parts.items()
        for metric, value in part.items()
    ]
    if all(TIME in part for part in parts.values()):
        total = sum(part[TIME] for part in parts.values())
        readings.insert(0, Reading(TIME, f"{_REPORTED}, sum of {len(parts)} results", total))
    return readings


def mapped_values(document: Document, mapping: Mapping[str, Mapped]) -> dict[Metric, float]:
    return {
        mapped.metric(name): number(find(document, field), field) * mapped.scale
        for name, mapped in mapping.items()
        for field in [mapped.field or name]
    }


def _by_problem(
    documents: Sequence[Document], mapping: Mapping[str, Mapped]
) -> dict[str, list[Document]]:
    fields = [mapped.field or name for name, mapped in mapping.items()]
    measured = {*fields, *(key for field in fields for key in field.split("."))}
    groups = defaultdict(list)
    for document in documents:
        given = {name: v for name, v in identity(document).items() if name not in measured}
        groups[json.dumps(given, sort_keys=True)].append(document)
    names = [str(flatten(rows[0]).get("name", "")) for rows in groups.values()]
    if len(set(names)) < len(names) or not all(names):
        names = [str(position + 1) for position in range(len(names))]
    return dict(zip(names, groups.values(), strict=True))


def _rrperf(document: Document) -> dict[Metric, float]:
    fields = flatten(document)
    if _is_true(fields.get("checked")) and not _is_true(fields.get("correct", True)):
        error = f" (rnorm {fields['rnorm']})" if "rnorm" in fields else ""
        raise ResultError(f"the client checked its result, and it is incorrect{error}")
    # A phase that did not run is written as 0.
    values = {m: ns / 1e9 for m in _PHASES if (ns := number(fields.get(m.name, 0), m.name))}
    values |= {m: number(fields[m.name], m.name) for m in _RESOURCES if m.name in fields}
    if fields.get("kernelExecute") not in (None, []):
        seconds = number(fields["kernelExecute"], "kernelExecute") / 1e9
        if seconds and (sizes := gemm_sizes(fields)):
            values[FLOPS] = 2 * math.prod(sizes) / seconds
        return {TIME: seconds} | values
    # rocRoller's code generation client runs no kernel.
    if "CodeGen" in str(fields.get("resultType", fields.get("client"))) and _PHASES[0] in values:
        return {TIME: values[_PHASES[0]]} | values
    return values


def _is_true(value: object) -> bool:
    return str(value).lower() in ("true", "1")


def _means(repeats: Sequence[Mapping[Metric, float]]) -> dict[Metric, float]:
    """A rate's mean is harmonic, so that it agrees with the mean time."""
    return {
        metric: (statistics.harmonic_mean if metric.unit.endswith("/s") else statistics.fmean)(
            [repeat[metric] for repeat in repeats]
        )
        for metric in repeats[0]
        if all(metric in repeat for repeat in repeats)
    }
