"""Reads pyperf's JSON files. Each worker process is a round."""

import json
from collections import ChainMap, Counter, defaultdict
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from benchgate.analysis.rounds import summarize
from benchgate.errors import InputError
from benchgate.records.case import Case
from benchgate.records.environment import Environment, Host, Software
from benchgate.records.limits import MAX_PYPERF_BYTES, read_unzipped
from benchgate.records.metric import PEAK_MEMORY, TIME, Metric
from benchgate.records.result import Result, Sample
from benchgate.records.run import Attempt, Shard

_Loops = Annotated[int, Field(gt=0, lt=2**63)]
_Value = Annotated[float, Field(gt=0, lt=1e100, allow_inf_nan=False, strict=True)]
_METRICS = {"second": TIME, "byte": PEAK_MEMORY, "integer": Metric("count", "count")}


class _Process(BaseModel):
    metadata: dict[str, Any] = {}
    values: list[_Value] = Field([], fail_fast=True)
    """The cost of one call in each sample. A calibration run has none, only warm-ups."""


class _Benchmark(BaseModel):
    metadata: dict[str, Any] = {}
    runs: list[_Process] = Field(min_length=1, fail_fast=True)


class _File(BaseModel):
    version: Literal["1.0"]
    metadata: dict[str, Any] = {}
    benchmarks: list[_Benchmark] = Field(min_length=1, fail_fast=True)


class _Metadata(BaseModel):
    """A process's metadata. Its own overrides its benchmark's, which overrides the file's."""

    name: str = Field(min_length=1)
    unit: Literal["second", "byte", "integer"] = "second"
    loops: _Loops = 1
    inner_loops: _Loops = 1
    timer: str = ""
    cpu_model_name: str | None = None
    cpu_count: int | None = None


def read_pyperf(path: Path) -> tuple[Shard, ...]:
    """Return a shard for each machine in the file. There is usually one."""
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
    advice = "give the .json or .json.gz that pyperf wrote"
    try:
        data = read_unzipped(path, MAX_PYPERF_BYTES)
    except ValueError as error:
        raise InputError(f"{path}: it {error}; {advice}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give a pyperf file or a run's id") from None
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        why = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InputError(f"{path}: not a pyperf file ({why}); {advice}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make a dict, refusing a repeated key. Two files merged by hand would lose the first."""
    if len(found := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {key!r:.60} twice")
    return found


def _benchmark(path: Path, file: _File, benchmark: _Benchmark) -> tuple[Host, Result]:
    described = [
        _Metadata.model_validate(ChainMap(process.metadata, benchmark.metadata, file.metadata))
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
