"""Finished cases, each on disk before the next is timed."""

import os
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from benchgate.errors import InputError
from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.result import Result

_ENVIRONMENT = TypeAdapter(Environment)
_RESULT = TypeAdapter(Result)


class Journal:
    """JSON lines: the environment, and then a result for each case."""

    def __init__(self, path: Path, environment: Environment) -> None:
        self._path = path
        path.touch()
        # A kill can leave half a line, which the next one must not be appended to.
        whole, newline, _ = path.read_bytes().rpartition(b"\n")
        os.truncate(path, len(whole + newline))
        lines = whole.splitlines()
        if not lines:
            self._append(_ENVIRONMENT.dump_json(environment))
        try:
            first = _ENVIRONMENT.validate_json(lines[0]) if lines else environment
            self._results = {r.case.id: r for r in map(_RESULT.validate_json, lines[1:])}
        except ValidationError:
            raise InputError(f"cannot resume: {path} is damaged; start a new run") from None
        _require_same(first, environment)

    def finished(self, case: Case) -> Result | None:
        result = self._results.get(case.id)
        if result and result.case.source != case.source:
            raise InputError(f"cannot resume: {case.name} has been edited; start a new run")
        return result

    def add(self, result: Result) -> None:
        """It replaces any earlier result of the case, as when counts join its times."""
        self._append(_RESULT.dump_json(result))
        self._results[result.case.id] = result

    def _append(self, line: bytes) -> None:
        with self._path.open("ab") as file:
            file.write(line + b"\n")
            file.flush()
            os.fsync(file.fileno())


def _require_same(first: Environment, now: Environment) -> None:
    """A run is stored under one environment, which must be true of every case in it."""
    for (name, before), after in zip(
        _identity(first).items(), _identity(now).values(), strict=True
    ):
        if before != after:
            raise InputError(
                f"cannot resume: the {name} was {before} and is now {after}; start a new run"
            )


def _identity(environment: Environment) -> dict[str, str | None]:
    revision = environment.revision
    return {
        "hardware": environment.fingerprint,
        "Python": environment.software.python,
        "torch": environment.software.torch,
        "commit": f"{revision.commit}{' with edits' * revision.dirty}" if revision else None,
    }
