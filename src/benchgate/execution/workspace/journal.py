"""A run's results, written to disk as they come so that a killed run can be resumed."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from benchgate.disk import write_whole, writing
from benchgate.errors import InputError
from benchgate.records.case import Case
from benchgate.records.result import Result

T = TypeVar("T")


class Journal:
    """JSON lines: the conditions of a run, and then a result for each case."""

    def __init__(self, path: Path, conditions: Mapping[str, str]) -> None:
        """Open or start a journal. Refuse one that was begun under other ``conditions``.

        A run is stored under one environment, which must be true of every case in it.
        """
        self._path = path
        self._results: dict[str, Result] = {}
        with writing(path.parent):
            path.touch()
            # Cut off any half line that a kill left, or the next one would be appended to it.
            whole, newline, _ = path.read_bytes().rpartition(b"\n")
            first, *lines = whole.split(b"\n")
            os.truncate(path, len(whole + newline) if lines else 0)
        if not lines:
            self._append(conditions)
            return
        try:
            before = TypeAdapter(dict[str, str]).validate_python(json.loads(first))
        except ValueError:
            raise InputError(f"cannot resume: {path} is damaged; start a new run") from None
        for name, value in before.items():
            if (now := conditions.get(name, "missing")) != value:
                raise InputError(
                    f"cannot resume: {name} was {value} and is now {now}; "
                    "put it back, or start a new run"
                )
        results = TypeAdapter(Result)
        for line in lines:
            with suppress(ValueError):  # The case of a damaged line is measured again.
                result = results.validate_python(json.loads(line))
                self._results[result.case.id] = result

    def finished(self, case: Case) -> Result | None:
        result = self._results.get(case.id)
        if result and result.case.source != case.source:
            raise InputError(f"cannot resume: {case.name} has been edited; start a new run")
        return result

    def add(self, result: Result) -> None:
        """Record a result. It replaces the case's earlier one, as when counts join its times."""
        self._append(result)
        self._results[result.case.id] = result

    def _append(self, record: object) -> None:
        with writing(self._path.parent), self._path.open("ab") as file:
            file.write(_encoded(record) + b"\n")
            file.flush()
            os.fsync(file.fileno())


def write_record(path: Path, record: object) -> None:
    """Save a record that is known all at once, such as a comparison's verdicts, as JSON."""
    with writing(path.parent):
        write_whole(path, _encoded(record))


def read_record(path: Path, shape: type[T]) -> T:
    try:
        return TypeAdapter(shape).validate_python(json.loads(path.read_bytes()))
    except ValueError:
        raise InputError(f"{path} is damaged; delete its folder") from None


def _encoded(record: object) -> bytes:
    # Use the json module: pydantic's turns infinity into null, and refuses a lone surrogate.
    return json.dumps(record, default=vars).encode()
