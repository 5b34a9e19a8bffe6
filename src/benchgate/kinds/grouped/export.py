"""A run's grouped cases, as the JSON that PyTorch's instruction count job writes for CI."""

import hashlib
import json

from benchgate.errors import InputError
from benchgate.kinds.grouped.parsing import label_of
from benchgate.records.case import Case
from benchgate.records.metric import ALLOCATOR_INSTRUCTIONS, INSTRUCTIONS, TIME, Metric
from benchgate.records.result import Result
from benchgate.records.run import Run

_STANDARD_SUITE = "4d55e8abf881ad38bb617a96714c1296"
_CALLS = 100


def export(run: Run) -> str:
    results = [r for r in run.results if r.case.kind == "grouped" and r.side == "head"]
    # A file that skipped as a whole is one case, with no language.
    if not (results := [result for result in results if "language" in result.case.params]):
        raise InputError(f'run {run.info.id} has no cases of kind "grouped"; export csv instead')
    values: dict[str, dict[str, list[float] | list[int]]] = {}
    for result in results:
        if (key := _key(result.case)) in values:
            raise InputError(
                f"run {run.info.id} has {result.case.label} more than once, from several files or "
                "backends, and this format cannot tell them apart; run one at a time, or export csv"
            )
        values[key] = {"times": _samples(result, TIME), "counts": _counts(result)}
    md5 = hashlib.md5("".join(values).encode(), usedforsecurity=False).hexdigest()
    ends = [shard.finished_at for shard in run.shards if shard.finished_at]
    document = {
        "version": 0 if md5 == _STANDARD_SUITE else -1,
        "md5": md5,
        "start_time": int(run.info.started_at.timestamp()),
        "end_time": int(max(ends, default=run.info.started_at).timestamp()),
        "values": values,
    }
    return json.dumps(document) + "\n"


def _key(case: Case) -> str:
    labels = {name: case.params.get(name, "") for name in ("runtime", "autograd", "language")}
    return json.dumps(
        {"label": label_of(case.name), "autolabels": labels, "num_threads": case.threads}
    )


def _counts(result: Result) -> list[int]:
    """Return each process's instructions for 100 calls, with the allocator's, as PyTorch counts."""
    counts = _samples(result, INSTRUCTIONS)
    allocator = _samples(result, ALLOCATOR_INSTRUCTIONS) or [0] * len(counts)
    return [round(_CALLS * sum(parts)) for parts in zip(counts, allocator, strict=True)]


def _samples(result: Result, metric: Metric) -> list[float]:
    return [
        sample.value
        for measurement in result.measurements
        if measurement.metric.name == metric.name
        for sample in measurement.samples
    ]
