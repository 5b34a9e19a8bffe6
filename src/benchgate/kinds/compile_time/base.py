"""``BenchmarkBase``: the class that compile-time scripts subclass."""

import abc
import contextlib
import inspect
import json
import math
import numbers
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from benchgate.errors import InputError
from benchgate.kinds.compile_time.database import v3_record
from benchgate.records.case import digest
from benchgate.records.expectation import csv_row
from benchgate.records.metric import COMPILE_INSTRUCTIONS, WORK_INSTRUCTIONS

_FIRST_FOLDER = Path.cwd()
"""Where a script that has to start again was started, whatever ``main()`` has done since."""

_LONGEST_STEM = 230
"""In bytes, of the 255 that a file's name may have."""

_hosts: list[Callable[["BenchmarkBase"], None]] = []


class BenchmarkBase(abc.ABC):
    # Older scripts never call the constructor.
    _category = _device = _backend = _mode = ""
    _dynamic: bool | None = None
    _num_iterations = 5
    _enable_instruction_count = _enable_compile_time_instruction_count = False
    results: Sequence[tuple[str, str, float]] = ()

    def __init__(
        self,
        category: str = "",
        device: str = "",
        backend: str = "",
        mode: str = "",
        dynamic: bool | None = None,
    ) -> None:
        # Those that call it with no arguments have set what they need, and expect to keep it.
        if category or device or backend or mode or dynamic is not None:
            self._category, self._device, self._backend = category, device, backend
            self._mode, self._dynamic = mode, dynamic

    def name(self) -> str:
        return ""

    def description(self) -> str:
        return ""

    def category(self) -> str:
        return self._category

    def device(self) -> str:
        return self._device

    def backend(self) -> str:
        return self._backend

    def mode(self) -> str:
        return self._mode

    def is_dynamic(self) -> bool | None:
        return self._dynamic

    def _prepare_once(self) -> None:  # noqa: B027
        """Runs before the first iteration, and is not measured."""

    @abc.abstractmethod
    def _prepare(self) -> None:
        """Runs before each iteration, and is not measured."""

    @abc.abstractmethod
    def _work(self) -> None:
        """What is measured."""

    def with_iterations(self, value: int) -> Self:
        if not isinstance(value, numbers.Integral) or value < 1:
            raise InputError(f"with_iterations takes a whole number from 1, not {value!r}")
        self._num_iterations = int(value)
        return self

    def enable_instruction_count(self) -> Self:
        self._enable_instruction_count = True
        return self

    def enable_compile_time_instruction_count(self) -> Self:
        self._enable_compile_time_instruction_count = True
        return self

    def collect_all(self) -> Self:
        if _hosts:
            _hosts[-1](self)
            # Not a number, so that a main() that uses its results goes on, but records no count.
            self.results = [(name_of(self), name, math.nan) for name in enabled_metrics(self)]
        else:
            from benchgate.kinds.compile_time.standalone import collect  # It imports this module.

            counts = collect(self, _FIRST_FOLDER)
            self.results = [(name_of(self), metric, count) for metric, count in counts.items()]
        return self

    def print(self) -> Self:
        if not _hosts:
            print("".join(map(csv_row, self.results)), end="")
        return self

    def append_results(self, path: str | os.PathLike[str]) -> Self:
        if _hosts:
            return self
        with Path(path).open("a", encoding="utf-8", newline="") as file:
            file.writelines(map(csv_row, self.results))
        if self.results:
            about = describe(self)
            records = [v3_record(name, about, metric, n) for name, metric, n in self.results]
            beside = Path(path).with_name(f"{_file_stem(name_of(self))}.json")
            beside.write_text(json.dumps(records), encoding="utf-8")
        return self


@contextlib.contextmanager
def hosted(host: Callable[[BenchmarkBase], None]) -> Iterator[None]:
    """Hand each benchmark that is collected to ``host``, and have none record anything."""
    _hosts.append(host)
    try:
        yield
    finally:
        _hosts.pop()


def name_of(benchmark: BenchmarkBase) -> str:
    return text_of(benchmark, "name") or type(benchmark).__name__


def enabled_metrics(benchmark: BenchmarkBase) -> list[str]:
    enabled = {
        WORK_INSTRUCTIONS.name: benchmark._enable_instruction_count,
        COMPILE_INSTRUCTIONS.name: benchmark._enable_compile_time_instruction_count,
    }
    return [name for name, wanted in enabled.items() if wanted]


def describe(benchmark: BenchmarkBase) -> dict[str, Any]:
    texts = ("category", "device", "backend", "mode", "description")
    dynamic = _read(benchmark, "is_dynamic")
    return {
        **{accessor: text_of(benchmark, accessor) for accessor in texts},
        "is_dynamic": None if dynamic is None else bool(dynamic),
    }


def text_of(benchmark: BenchmarkBase, accessor: str) -> str:
    """A backend may be a function, whose text would hold its address."""
    value = _read(benchmark, accessor)
    return "" if value is None else str(getattr(value, "__name__", value))


def _file_stem(name: str) -> str:
    """Whatever the name, its file can be written, stays in its folder and replaces no other's."""
    printable = "".join(each if each.isprintable() and each != "/" else "_" for each in name)
    stem = printable.encode()[:_LONGEST_STEM].decode(errors="ignore")
    return name if stem == name else f"{stem}-{digest(name)}"


def _read(benchmark: BenchmarkBase, accessor: str) -> object:
    """Older scripts overwrite an accessor with its value."""
    value = getattr(benchmark, accessor)
    is_accessor = accessor not in vars(benchmark) and inspect.isroutine(value)
    return value() if is_accessor else value
