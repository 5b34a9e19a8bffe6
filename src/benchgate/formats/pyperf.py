"""Reads pyperf's JSON files. Each worker process is a round."""

import gzip
import json
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, PositiveInt, ValidationError

from benchgate.analysis.rounds import summarize
from benchgate.errors import InputError
from benchgate.records.case import Case
from benchgate.records.environment import Environment, Host, Software
from benchgate.records.metric import PEAK_MEMORY, TIME, Metric
from benchgate.records.result import Result, Sample
from benchgate.records.run import Attempt, Shard

_METRICS = {"second": TIME, "byte": PEAK_MEMORY, "integer": Metric("count", "count")}


class _Process(BaseModel):
    metadata: dict[str, Any] = {}
    values: list[Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]] = []
    """A call's cost. Warm-ups have a field of their own, and calibration runs have only those."""


class _Benchmark(BaseModel):
    metadata: dict[str, Any] = {}
    runs: list[_Process] = Field(min_length=1)


class _File(BaseModel):
    version: Literal["1.0"]
    metadata: dict[str, Any] = {}
    benchmarks: list[_Benchmark] = Field(min_length=1)


class _Metadata(BaseModel):
    """What holds for a process: its own metadata, over its benchmark's, over the file's."""

    name: str = Field(min_length=1)
    unit: Literal["second", "byte", "integer"] = "second"
    loops: PositiveInt = 1
    inner_loops: PositiveInt = 1
    timer: str = ""
    cpu_model_name: str | None = None
    cpu_count: int | None = None


def read_pyperf(path: Path) -> tuple[Shard, ...]:
    """A shard for each machine in the file, which is usually one."""
    try:
        file = _File.model_validate(_load(path))
        benchmarks = [_benchmark(path, file, benchmark) for benchmark in file.benchmarks]
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "top level"
        message = "Input should be an object" if problem["type"] == "model_type" else problem["msg"]
        raise InputError(
            f"{path}: {where}: {message}; give a file that pyperf wrote with -o"
        ) from None
    name, times = Counter(result.case.name for _, result in benchmarks).most_common(1)[0]
    if times > 1:
        raise InputError(f'{path}: {times} benchmarks are named "{name}"; keep one of them')
    machines: dict[Host, list[Result]] = defaultdict(list)
    for host, result in benchmarks:
        machines[host].append(result)
    return tuple(
        Shard(Attempt(shard=number), {"head": _environment(host)}, tuple(results))
        for number, (host, results) in enumerate(machines.items())
    )


def _load(path: Path) -> object:
    try:
        data = path.read_bytes()
        return json.loads(gzip.decompress(data) if path.suffix.lower() == ".gz" else data)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: not a pyperf file ({error}); give the .json or .json.gz that pyperf wrote"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give a pyperf file or a run's id") from None


def _benchmark(path: Path, file: _File, benchmark: _Benchmark) -> tuple[Host, Result]:
    described = [
        _Metadata.model_validate(file.metadata | benchmark.metadata | process.metadata)
        for process in benchmark.runs
    ]
    first = described[0]
    for field in ("name", "unit", "cpu_model_name", "cpu_count"):
        if any(getattr(metadata, field) != getattr(first, field) for metadata in described):
            raise InputError(
                f'{path}: the runs of "{first.name}" differ in {field}; put each in its own file'
            )
    samples = [
        Sample(number, value, metadata.loops * metadata.inner_loops)
        for number, (process, metadata) in enumerate(zip(benchmark.runs, described, strict=True))
        for value in process.values
    ]
    host = Host("", "", "", "", cpu=first.cpu_model_name, logical_cores=first.cpu_count)
    case = Case("pyperf", "pyperf", first.name)
    if not samples:
        return host, Result(case, "failed", reason="pyperf recorded only warm-ups")
    clock = first.timer.partition(", resolution")[0]
    measurement = summarize(_METRICS[first.unit], f"pyperf {clock}".strip(), samples)
    return host, Result(case, "ok", measurements=(measurement,))


def _environment(host: Host) -> Environment:
    known = [str(fact) for fact in (host.cpu, host.logical_cores) if fact]
    return Environment(host, Software(executable="", python=""), fingerprint="/".join(known))
