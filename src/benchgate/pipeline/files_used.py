"""Warnings about which of the checkouts' files the cases of a comparison used."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from benchgate.execution.checkouts.sides import SideSetup
from benchgate.execution.checkouts.statements import changed_statements
from benchgate.execution.checkouts.variables import read_but_withheld
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.trial import Trial
from benchgate.reports.text import listed

_NAMED = 10
_MOST_PARSED = 200


def file_warnings(supervisor: Supervisor, trials: Sequence[Trial], compared: bool) -> Iterator[str]:
    """Yield a warning where the cases missed changed code, or the benchmarks themselves changed."""
    base, head = supervisor.sides["base"], supervisor.sides["head"]
    head_files = {file for trial in trials for file in trial.files.get("head", ())}
    if names := read_but_withheld(supervisor.suite, head_files):
        yield (
            f"The code reads {listed(names, _NAMED)}, set here but withheld from benchmarks; "
            "list what they need in the suite's pass_env."
        )
    if base.code.root == head.code.root:
        if base.python == head.python:
            yield "Base and head have the same files."
        return
    unread = supervisor.reads.unread()
    base_files = {file for trial in trials for file in trial.files.get("base", ())}
    if compared:
        if unread is None:
            yield "Changed files that no case used are not listed, as inotify could not watch them."
        elif unused := _unused(supervisor, unread, base_files):
            yield f"No case used these changed files on both sides: {listed(unused, _NAMED)}."
        yield from _lines_never_run(supervisor, trials, unread or ())
    if base.python != head.python:
        return
    # Imports in processes that a case starts are not recorded, but inotify sees the files opened.
    opened = {*base.code.changed} - {*(base.code.changed if unread is None else unread)}
    imported = any(Path(file).is_relative_to(base.code.root) for file in base_files)
    if compared and not imported and not _without_benchmarks(supervisor, opened):
        yield (
            "No case imported anything from the checkouts, so both sides ran the same Python "
            "code. If the project is in neither the root nor src, set import_paths."
        )
    yield from _changed_benchmark_files(base, head, base_files)


def _unused(
    supervisor: Supervisor, unread: Collection[str], base_files: Collection[str]
) -> list[str]:
    """Return the unread files, without those that a build may have compiled or copied."""
    names = _without_benchmarks(supervisor, unread)
    if not supervisor.suite.build:
        return names
    copied = {"setup.py", *(Path(file).name for file in base_files)}
    return [name for name in names if name.endswith(".py") and Path(name).name not in copied]


def _lines_never_run(
    supervisor: Supervisor, trials: Sequence[Trial], unread: Collection[str]
) -> Iterator[str]:
    """Warn of changed statements that no timed call ran, as when a cache hides them."""
    roots = [Path(setup.code.root) for setup in supervisor.sides.values()]
    traced = [trial.lines for trial in trials if trial.lines is not None]
    names = _without_benchmarks(supervisor, supervisor.sides["head"].code.changed)
    modules = [name for name in names if name.endswith(".py") and name not in unread]
    places: dict[tuple[str, str], int] = {}
    for name in modules[:_MOST_PARSED] if traced else ():
        ran = {line for lines in traced for line in lines.get(name, ())}
        for statement in changed_statements(roots[0] / name, roots[1] / name):
            if ran.isdisjoint(statement.lines):
                places.setdefault((name, statement.function), statement.lines.start)
    if places:
        named = [f"{name}:{line} in {function}" for (name, function), line in places.items()]
        untraced = any(trial.lines is None and trial.sides for trial in trials)
        limit = " Compiled code, counts, and other threads and processes are not traced." * untraced
        yield f"No timed call was seen to run this changed code: {listed(named, _NAMED)}.{limit}"


def _without_benchmarks(supervisor: Supervisor, names: Collection[str]) -> list[str]:
    head = supervisor.sides["head"].code
    own = [str(supervisor.suite.path), *head.shared]
    return [name for name in names if not any(Path(head.root, name).is_relative_to(p) for p in own)]


def _changed_benchmark_files(
    base: SideSetup, head: SideSetup, base_files: Collection[str]
) -> Iterator[str]:
    for file in sorted(map(Path, base_files)):
        if file.is_relative_to(head.code.root):
            name = file.relative_to(head.code.root)
            before = base.code.root / name
            if before.exists() and before.read_bytes() != file.read_bytes():
                yield (
                    f"{name} changed, but it is part of the benchmarks: both sides ran head's. "
                    "If it is code under test, add its folder to import_paths."
                )
        elif file.is_relative_to(base.code.root):
            name = file.relative_to(base.code.root)
            after = head.code.root / name
            among_benchmarks = any(after.is_relative_to(path) for path in head.code.shared)
            among_benchmarks |= name.name == "conftest.py"
            if among_benchmarks and after.exists() and after.read_bytes() != file.read_bytes():
                yield f"{name} changed, and each side ran its own: the benchmarks may differ."
