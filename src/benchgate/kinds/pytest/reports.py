"""Reading the JSON that pytest-benchmark saves. A file is one process, and so one round."""

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchgate.analysis.rounds import summarize
from benchgate.errors import InputError
from benchgate.kinds.pytest import is_report
from benchgate.records.case import Case
from benchgate.records.environment import Environment, Host, Software
from benchgate.records.limits import MAX_PYPERF_BYTES, read_unzipped
from benchgate.records.metric import TIME
from benchgate.records.result import Result, Sample
from benchgate.records.run import Attempt, Shard

_ONE_FILE = (
    "a file of pytest-benchmark is one process, whose samples cannot show how processes differ; "
    "give a folder of three or more files for each side"
)


def read_reports(path: Path) -> tuple[Shard, ...]:
    """Return the results of a file, or of all such files in a folder, as its rounds."""
    files = sorted(filter(is_report, path.glob("[!.]*"))) if path.is_dir() else [path]
    samples: dict[str, list[Sample]] = defaultdict(list)
    hosts = set()
    for number, file in enumerate(files):
        host, medians = _read(file)
        hosts.add(host)
        for name, median in medians.items():
            samples[name].append(Sample(number, median, 1))
    if len(hosts) > 1:
        raise InputError(f"{path}: its files are from several machines; keep those of one")
    results = tuple(
        Result(_case(name), "ok", measurements=(summarize(TIME, "pytest-benchmark", taken),))
        for name, taken in samples.items()
    )
    host = hosts.pop()
    known = "/".join(str(fact) for fact in (host.cpu, host.logical_cores) if fact)
    environment = Environment(host, Software(executable="", python=""), fingerprint=known)
    return (
        Shard(Attempt(), {"head": environment}, results, warnings=(_ONE_FILE,) * (len(files) == 1)),
    )


def _case(node_id: str) -> Case:
    file, _, test = node_id.partition("::")
    return Case("pytest-benchmark", file.removesuffix(".py"), test or file)


def _read(file: Path) -> tuple[Host, dict[str, float]]:
    advice = "give a file that pytest wrote with --benchmark-json or --benchmark-save"
    try:
        report: Any = json.loads(read_unzipped(file, MAX_PYPERF_BYTES))
        cpu = report["machine_info"].get("cpu") or {}
        brand, count = cpu.get("brand_raw"), cpu.get("count")
        host = Host("", "", "", "", cpu=brand and str(brand), logical_cores=count and int(count))
        pairs = [(str(b["fullname"]), float(b["stats"]["median"])) for b in report["benchmarks"]]
    except KeyError as error:
        raise InputError(f"{file}: the key {error} is missing; {advice}") from None
    except (OSError, ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{file}: it cannot be read ({error}); {advice}") from None
    if len(medians := dict(pairs)) < len(pairs):
        raise InputError(f"{file}: two benchmarks have one name; {advice}")
    if bad := [name for name, median in pairs if not 0 < median < math.inf]:
        raise InputError(f"{file}: the median of {bad[0]} is no positive number; {advice}")
    return host, medians
