"""Listing inputs × backends × tasks, and setting one up."""

import contextlib
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchgate.authoring import Skipped
from benchgate.errors import InputError, unknown
from benchgate.harness.workload import Workload
from benchgate.kinds.trace import BUILT_IN, Options
from benchgate.kinds.trace.inputs import digest_of, find_input, open_trace
from benchgate.kinds.trace.loading import declared_backends, import_backend, relative_to_checkout
from benchgate.kinds.trace.session import Session, has_task
from benchgate.kinds.trace.tasks import GEMM_NAMES, GEMM_SEARCH, LOAD, TASKS
from benchgate.kinds.trace.workloads import TimedLoad, TimedTask
from benchgate.records.case import Case, digest


class _Backend(NamedTuple):
    name: str
    listed_as: str
    file: str | None = None
    class_name: str = ""


def expand(options: Options, folder: Path) -> Iterator[Case]:
    backends = _backends(options.backends, folder)
    tasks = dict.fromkeys([LOAD, *options.tasks])
    for task in tasks:
        _check_task(task, backends)
    for name, path in _inputs(options, folder).items():
        content = digest_of(path)
        for backend, task in itertools.product(backends, tasks):
            params: dict[str, Any] = {"input": name, "backend": backend.name}
            if task == GEMM_SEARCH and set(options.gemm_names) != set(GEMM_NAMES):
                params["gemm_names"] = "|".join(sorted(set(options.gemm_names)))
            if options.threads != 1:
                params["threads"] = options.threads
            yield Case(
                kind="trace",
                group="trace",
                name=task,
                params=params,
                threads=options.threads,
                source=digest(content, backend.listed_as, backend.class_name),
                prebuild=True,
                baseline=("backend", backends[0].name) if backends[1:] else (),
                spec={
                    "input": str(path),
                    "digest": content,
                    "file": backend.file,
                    "class": backend.class_name,
                    "gemm_names": list(options.gemm_names),
                },
            )


def prebuild(cases: Sequence[Case]) -> None:
    for content, path in {case.spec["digest"]: case.spec["input"] for case in cases}.items():
        # Each case of a bad input fails by itself, with this same error.
        with contextlib.suppress(InputError, OSError):
            open_trace(Path(path), content)


def run(case: Case, measure: Callable[[Workload], None]) -> None:
    session = Session(case)
    measure(TimedLoad(session) if case.name == LOAD else TimedTask(session))


def _inputs(options: Options, folder: Path) -> dict[str, Path]:
    """Return each input's file by its name: its stem, or as written if two share a stem.

    With the stem, a trace keeps its history when it is moved or zipped.
    """
    written = {find_input(name, folder, options.data_dir): name for name in options.inputs}
    stems = {
        path: re.sub(r"(?i)(\.json)?(\.gz)?$", "", Path(name).name)
        for path, name in written.items()
    }
    uses = Counter(stems.values())
    return {stem if uses[stem] == 1 else written[path]: path for path, stem in stems.items()}


def _backends(listed: Sequence[str], folder: Path) -> list[_Backend]:
    backends: dict[str, _Backend] = {}
    for item in listed:
        path = (folder / item).resolve()
        if item in BUILT_IN:
            found = [_Backend(item, item)]
        elif path.is_file():
            file = str(relative_to_checkout(path))
            found = [_Backend(name, item, file, each) for name, each in declared_backends(path)]
        else:
            raise InputError(f'there is no backend "{item}" in {folder}')
        for backend in found:
            if backends.setdefault(backend.name, backend) != backend:
                raise InputError(
                    f'two backends are both called "{backend.name}"; '
                    f"give {backend.class_name or 'yours'} another `name`"
                )
    return list(backends.values())


def _check_task(task: str, backends: Sequence[_Backend]) -> None:
    if task in (LOAD, *TASKS):
        return
    for backend in backends:
        try:
            if backend.file and has_task(
                import_backend(Path(backend.file), backend.class_name), task
            ):
                return
        except (Exception, Skipped):
            return  # It may have the task, and its cases will say why it cannot be imported.
    raise InputError(unknown("task", task, (LOAD, *TASKS)))
