"""The preset that takes a GPU's L2 counters with ``rocprofv3``. It has not run on an AMD GPU."""

import json
from collections import defaultdict
from pathlib import Path

from benchgate.kinds.command.documents import ResultError, number
from benchgate.records.limits import MAX_ROCPROF_BYTES
from benchgate.records.metric import Metric

_HITS, _MISSES = Metric("TCC_HIT", "requests", "higher"), Metric("TCC_MISS", "requests")
_HIT_RATE = Metric("l2_hit_rate", "", "higher")
NAMES = (_HITS.name, _MISSES.name, _HIT_RATE.name)


def wrapper(stem: Path) -> list[str]:
    counters = f"--pmc={_HITS.name},{_MISSES.name}"
    return ["rocprofv3", counters, f"--output-file={stem}", "--output-format=json", "--"]


def read_counters(stem: Path) -> dict[Metric, float]:
    """Return the L2 hits and misses, summed over kernel launches and channels, and the hit rate."""
    path = stem.with_name(f"{stem.name}_results.json")
    totals: dict[str, float] = defaultdict(float)
    try:
        if path.stat().st_size > MAX_ROCPROF_BYTES:
            raise ResultError(f"{path.name} is over 512 MiB; have the client launch fewer kernels")
        for process in json.loads(path.read_bytes())["rocprofiler-sdk-tool"]:
            names = {counter["id"]["handle"]: counter["name"] for counter in process["counters"]}
            for launch in process["callback_records"]["counter_collection"]:
                for record in launch["records"]:
                    name = names[record["counter_id"]["handle"]]
                    totals[name] += number(record["value"], "a counter")
    except OSError:
        raise ResultError(f"rocprofv3 did not write {path.name}") from None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ResultError(f"{path.name} is malformed: {error!r:.200}") from None
    if not totals.keys() >= {_HITS.name, _MISSES.name}:
        raise ResultError("rocprofv3 recorded no L2 counters; check that this GPU has TCC_HIT")
    hits, misses = totals[_HITS.name], totals[_MISSES.name]
    rate = {_HIT_RATE: hits / (hits + misses)} if hits + misses else {}
    return {_HITS: hits, _MISSES: misses} | rate
