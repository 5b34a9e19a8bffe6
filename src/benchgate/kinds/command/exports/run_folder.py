"""Writes a run as rrperf's run folder, and reads such a folder for ``compare``."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from benchgate.analysis.rounds import summarize
from benchgate.errors import InputError
from benchgate.kinds.command import google, rrperf
from benchgate.kinds.command.documents import Document, ResultError, identity
from benchgate.kinds.command.exports.machine_specs import LOG_NAME
from benchgate.kinds.command.result_file import read_result_file
from benchgate.kinds.command.results import read_results
from benchgate.records.case import Case
from benchgate.records.environment import Environment, Gpu, Host, Software
from benchgate.records.metric import Metric
from benchgate.records.result import Result, Sample
from benchgate.records.run import Attempt, Run, Shard
from benchgate.store.location import Store
from benchgate.store.runs import read_logs
from benchgate.suite.yaml_builder import Builder

_SPECS = "machine-specs.txt"
_SPECS_LOG = f"{LOG_NAME}.log"
_SPECS_BYTES = 4096


def run_folder(run: Run, store: Store) -> dict[str, str]:
    """Return each file's text by its path. Of a comparison, only head is written."""
    shards = [shard for shard in run.shards if any(map(_was_started, shard.results))]
    if not shards:
        raise InputError(f"the run {run.info.id} ran no command, so it has no rrperf folder")
    several = len({shard.attempt.target for shard in shards}) > 1
    files: dict[str, str] = {}
    last: dict[str, int] = defaultdict(lambda: -1)
    for shard in shards:
        # Give each target a subfolder, since a run folder describes one machine.
        folder = f"{_safe(shard.attempt.target)}/" if several else ""
        started = {_safe(f"{r.case.id}.head.log"): r for r in shard.results if _was_started(r)}
        stored = read_logs(store, run.info.id, shard.attempt, [*started, _SPECS_LOG])
        logs = {name: data.decode(errors="replace") for name, data in stored.items()}
        revision = shard.environments["head"].revision
        files[f"{folder}git-commit.txt"] = f"{revision.commit if revision else 'NO_COMMIT'}\n"
        files[f"{folder}timestamp.txt"] = f"{run.info.started_at.timestamp()}\n"
        files[folder + _SPECS] = logs.get(_SPECS_LOG, "")
        for log, result in started.items():
            # Take the next free number if this one is used: each entry counts from 0.
            group, _, index = (folder + _safe(result.details["file"])).rpartition("-")
            number = last[group] + 1 if f"{group}-{index}.log" in files else int(index)
            last[group], stem = max(last[group], number), f"{group}-{number:06d}"
            files[f"{stem}.log"] = logs.get(log, "")
            if results := result.details.get("results"):
                files[f"{stem}.yaml"] = yaml.safe_dump_all(
                    results, explicit_start=True, sort_keys=False
                )
    return files


def read_run_folder(folder: Path) -> tuple[Shard, ...]:
    """Read a folder, or one result file, as a shard. Each file is a round of its problems."""
    problems: dict[str, list[list[Document]]] = defaultdict(list)
    stems, with_results = set(), set()
    # Leave out hidden files, which macOS adds to archives.
    for path in sorted(folder.glob("[!.]*")) if folder.is_dir() else [folder]:
        is_result = path.suffix.lower() in rrperf.RESULT_SUFFIXES or google.is_report_file(path)
        if is_result or path.suffix.lower() == ".log":
            stems.add(path.stem)
        for key, documents in _by_problem(path).items() if is_result else ():
            problems[key].append(documents)
            with_results.add(path.stem)
    if not problems:
        raise InputError(
            f"{folder} has no results; give a run folder with gemm-000000.yaml and so on"
        )
    cases = _cases(list(problems))
    results = tuple(map(_result, cases, problems.values()))
    environment = _environment(folder / _SPECS)
    warnings: tuple[str, ...] = ()
    # Warn of problems that left only a log or an empty file: they would look removed.
    if failed := stems - with_results:
        warnings = (
            f"{len(failed)} of the problems in {folder} left no result, and may have failed; "
            f"the first is {min(failed)}",
        )
    return (Shard(Attempt(), {"head": environment}, results, warnings=warnings),)


def _by_problem(path: Path) -> dict[str, list[Document]]:
    found = defaultdict(list)
    try:
        for document in read_result_file(path):
            if not google.is_report(document):
                found[json.dumps(identity(document), sort_keys=True)].append(document)
                continue
            # Identify a Google benchmark by its name alone: the rest differs in every run.
            for name, report in google.by_benchmark(document).items():
                found[json.dumps({"resultType": name})].append(report)
    except ResultError as error:
        raise InputError(f"{path}: {error}; remove it, or run that problem again") from None
    return found


def _was_started(result: Result) -> bool:
    return result.side == "head" and result.case.kind == "command" and "file" in result.details


def _safe(name: str) -> str:
    return re.sub(r"^\.|[^\w.-]", "_", name)


def _cases(keys: Sequence[str]) -> Iterator[Case]:
    """Yield a case for each problem. Its parameters are its sizes, and the fields that vary."""
    problems: list[Document] = [json.loads(key) for key in keys]
    seen = defaultdict(set)
    for problem in problems:
        for name, value in problem.items():
            seen[name].add(repr(value))
    for key, problem in zip(keys, problems, strict=True):
        name = str(problem.pop("resultType", "problem"))
        shown = [field for field in "MNK" if field in problem]
        shown += [field for field in problem if len(seen[field]) > 1]
        case_id = hashlib.sha256(key.encode()).hexdigest()[:16]
        yield Case("command", "rrperf", name, {f: problem[f] for f in shown}, id=case_id)


def _result(case: Case, rounds: Sequence[Sequence[Document]]) -> Result:
    samples: dict[tuple[Metric, str], list[Sample]] = defaultdict(list)
    try:
        for number, documents in enumerate(rounds):
            for reading in read_results(documents, {}):
                samples[reading.metric, reading.method].append(Sample(number, reading.value))
    except ResultError as error:
        return Result(case, error.status, reason=str(error))
    measurements = tuple(summarize(*key, taken) for key, taken in samples.items())
    return Result(case, "ok", measurements=measurements)


def _environment(path: Path) -> Environment:
    try:
        with path.open("rb") as file:
            [(specs, _)] = Builder(_SPECS_BYTES, _SPECS_BYTES).documents(file.read(_SPECS_BYTES))
    except (OSError, yaml.YAMLError, ValueError):
        specs = None  # The comparison warns that the hardware is not known.
    facts = (specs.get(name) if isinstance(specs, dict) else "" for name in ("cpu", "deviceinfo"))
    cpu, device = (str(fact) if isinstance(fact, str) else "" for fact in facts)
    # rrperf writes "no amd-smi" or "null" where it found no card.
    gpus = [Gpu("amd", 0, device)] if device not in ("", "null") and device[:3] != "no " else []
    return Environment(
        Host("", "", "", "", cpu=cpu or None),
        Software(executable="", python=""),
        fingerprint="/".join([cpu, *(gpu.model for gpu in gpus)]),
        gpus=tuple(gpus),
    )
