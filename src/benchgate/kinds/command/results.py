"""From the results in a client's file to metrics."""

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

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
NAMES = tuple(metric.name for metric in (*_PHASES, *_RESOURCES, google.CPU_TIME))
"""The metrics that only commands have, and that need no mapping."""

_LEAST_SECONDS = 1e-12
_NO = ("false", "0", "0.0", "no", "n", "off", "none", "")
_YES = ("true", "1", "1.0", "yes", "y", "on")


def read_results(documents: Sequence[Document], mapping: Mapping[str, Mapped]) -> list[Reading]:
    """Return the readings in a file, the main one first: ``time``, or else the first mapped one.

    Results of one problem are repeats, and are averaged. If the file has several problems, each
    gets metrics of its own, such as ``time[2]``.
    """
    mapping = {name: mapped for name, mapped in mapping.items() if mapped.is_read}
    if any(map(google.is_report, documents)):
        # Take the median, which is the same whether repetitions or only aggregates are written.
        parts = {
            name: _combine([_google(row, mapping) for row in rows], _median)
            for name, rows in google.benchmarks(documents).items()
        }
    else:
        parts = {
            name: _combine([_values(row, _rrperf(row), mapping) for row in rows], _mean)
            for name, rows in _by_problem(documents, mapping).items()
        }
    if not parts:
        raise ResultError("the result file holds no result")
    if len(parts) == 1:
        return [Reading(m, _REPORTED, value) for p in parts.values() for m, value in p.items()]
    # Results known only by position get their count in the method, so that they are not compared
    # once one is added or dropped.
    method = f"{_REPORTED}, one of {len(parts)} results" if "1" in parts else _REPORTED
    readings = [
        Reading(Metric(f"{metric.name}[{name}]", metric.unit, metric.better), method, value)
        for name, part in parts.items()
        for metric, value in part.items()
    ]
    if all(TIME in part for part in parts.values()):
        total = sum(part[TIME] for part in parts.values())
        readings.insert(0, Reading(TIME, f"{_REPORTED}, sum of {len(parts)} results", total))
    return readings


def mapped_keys(mapping: Mapping[str, Mapped]) -> set[str]:
    """Return the mapped fields' names, and each part of a dotted one."""
    fields = [mapped.field or name for name, mapped in mapping.items()]
    return {*fields, *(key for field in fields for key in field.split("."))}


def mapped_values(document: Document, mapping: Mapping[str, Mapped]) -> dict[Metric, float]:
    return {
        mapped.metric(name): number(find(document, field), field) * mapped.scale
        for name, mapped in mapping.items()
        for field in [mapped.field or name]
    }


def _by_problem(
    documents: Sequence[Document], mapping: Mapping[str, Mapped]
) -> dict[str, list[Document]]:
    measured = mapped_keys(mapping)
    groups = defaultdict(list)
    for document in documents:
        given = {name: v for name, v in identity(document).items() if name not in measured}
        groups[json.dumps(given, sort_keys=True)].append(document)
    names = [str(flatten(rows[0]).get("name", "")) for rows in groups.values()]
    if len(set(names)) < len(names) or not all(names):
        names = [str(position + 1) for position in range(len(names))]
    return dict(zip(names, groups.values(), strict=True))


def _values(
    result: Document, own: Mapping[Metric, float], mapping: Mapping[str, Mapped]
) -> dict[Metric, float]:
    mapped = mapped_values(result, mapping)
    values = {**mapped, **own} | mapped
    if TIME not in values:
        if mapping:
            return values
        raise ResultError(
            "the result has no time in kernelExecute; "
            f"map one of its fields under metrics: {', '.join(list(flatten(result))[:20]):.300}"
        )
    if values[TIME] < _LEAST_SECONDS:
        raise ResultError(
            f"the result is malformed: its time is {values[TIME]:g} s; "
            "check the unit, and that the compiler has kept the work"
        )
    return {TIME: values[TIME]} | values


def _google(row: Document, mapping: Mapping[str, Mapped]) -> dict[Metric, float]:
    return _values(row, google.values(row), google.in_own_unit(row, mapping))


def _rrperf(document: Document) -> dict[Metric, float]:
    fields = flatten(document)
    checked, correct = str(fields.get("checked")), str(fields.get("correct", True))
    if checked.lower() not in _NO and correct.lower() not in _YES:
        error = f" (rnorm {fields['rnorm']})" if "rnorm" in fields else ""
        raise ResultError(f"the client checked its result, and it is incorrect{error}")
    # A phase that did not run is written as 0.
    values = {m: ns / 1e9 for m in _PHASES if (ns := number(fields.get(m.name, 0), m.name))}
    values |= {m: number(fields[m.name], m.name) for m in _RESOURCES if m.name in fields}
    if fields.get("kernelExecute") not in (None, []):
        seconds = number(fields["kernelExecute"], "kernelExecute") / 1e9
        if seconds >= _LEAST_SECONDS and (sizes := gemm_sizes(fields)):
            values[FLOPS] = 2 * math.prod(sizes) / seconds
        return {TIME: seconds} | values
    # rocRoller's code generation client runs no kernel.
    if "CodeGen" in str(fields.get("resultType", fields.get("client"))) and _PHASES[0] in values:
        return {TIME: values[_PHASES[0]]} | values
    return values


def _combine(
    repeats: Sequence[Mapping[Metric, float]], average: Callable[[Metric, list[float]], float]
) -> dict[Metric, float]:
    return {
        metric: average(metric, [repeat[metric] for repeat in repeats])
        for metric in repeats[0]
        if all(metric in repeat for repeat in repeats)
    }


def _mean(metric: Metric, values: list[float]) -> float:
    """Return the mean. For a rate it is the harmonic mean, which agrees with the mean time."""
    is_rate = metric.unit.endswith("/s")
    return float(statistics.harmonic_mean(values) if is_rate else statistics.fmean(values))


def _median(_: Metric, values: list[float]) -> float:
    return statistics.median(values)
