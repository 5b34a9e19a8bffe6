"""``BenchmarkBase``: the class that compile-time scripts subclass."""

import contextlib
import json
import math
import numbers
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Self

from benchgate.errors import InputError
from benchgate.kinds.compile_time.benchmark import Benchmark, describe, enabled_metrics, name_of
from benchgate.kinds.compile_time.dashboards import v3_record
from benchgate.records.case import digest
from benchgate.records.expectation import csv_row

_FIRST_FOLDER = Path.cwd()
"""Where the script was started, and so where a restart begins: ``main()`` may change folder."""

_LONGEST_STEM = 230
"""The most bytes in the stem of a results file, of the 255 that a file's name may have."""

_handlers: list[Callable[[Benchmark], None]] = []


class BenchmarkBase(Benchmark):
    """Adds the calls that a script chains together, to measure a benchmark and write its counts."""

    results: Sequence[tuple[str, str, float]] = ()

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
        """Count the enabled metrics into ``results``. In a suite, hand over to benchgate."""
        if _handlers:
            _handlers[-1](self)
            # Fill in NaN, so that a main() that reads its results goes on, but records no count.
            self.results = [(name_of(self), name, math.nan) for name in enabled_metrics(self)]
        else:
            # Not at the top: it imports torch, and a script may set torch's variables before that.
            from benchgate.kinds.compile_time.standalone import collect

            counts = collect(self, _FIRST_FOLDER)
            self.results = [(name_of(self), metric, count) for metric, count in counts.items()]
        return self

    def print(self) -> Self:
        if not _handlers:
            print("".join(map(csv_row, self.results)), end="")
        return self

    def append_results(self, path: str | os.PathLike[str]) -> Self:
        if _handlers:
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
def intercepted(handler: Callable[[Benchmark], None]) -> Iterator[None]:
    """Make ``collect_all`` call ``handler`` instead of counting, and let nothing be written."""
    _handlers.append(handler)
    try:
        yield
    finally:
        _handlers.pop()


def _file_stem(name: str) -> str:
    """Return a safe file name for a benchmark. An altered name gets a digest, to stay unique."""
    printable = "".join(each if each.isprintable() and each != "/" else "_" for each in name)
    stem = printable.encode()[:_LONGEST_STEM].decode(errors="ignore")
    return name if stem == name else f"{stem}-{digest(name)}"
