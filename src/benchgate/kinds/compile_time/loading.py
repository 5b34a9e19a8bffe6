"""Runs a script as ``__main__``, and takes over wherever it calls ``collect_all``.

A benchmark is measured inside that call, so whatever ``main()`` has set up around it applies.
"""

import runpy
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from benchgate.errors import InputError
from benchgate.kinds import aliases
from benchgate.kinds.compile_time.base import BenchmarkBase, intercepted
from benchgate.kinds.compile_time.benchmark import Benchmark, name_of
from benchgate.kinds.compile_time.gpu import skipping_without_gpu
from benchgate.records.case import Case

T = TypeVar("T")


class _Reached(BaseException):
    """Stops the script after its benchmark. It is no Exception, which the script might catch."""


def run_script(path: Path, on_collect: Callable[[Benchmark, dict[str, int]], None]) -> None:
    """Run a script, and pass each benchmark that it collects to ``on_collect``.

    The second argument is the case's parameters: ``{"instance": 2}`` for the second of one name.
    """
    seen: Counter[str] = Counter()

    def number(benchmark: Benchmark) -> None:
        name = name_of(benchmark)
        seen[name] += 1
        on_collect(benchmark, {"instance": seen[name]} if seen[name] > 1 else {})

    aliases.provide("benchmark_base", {"BenchmarkBase": BenchmarkBase})
    # Put its folder last: a script is often named after the package that it measures.
    sys.path.append(str(path.parent))
    with tempfile.TemporaryDirectory(prefix="benchgate-") as folder:
        (results := Path(folder, "results.csv")).touch()
        sys.argv = [str(path), str(results)]
        try:
            with intercepted(number), skipping_without_gpu():
                runpy.run_path(str(path), run_name="__main__")
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(f"{path.name} exited with: {stop.code}") from stop


def visit(case: Case, action: Callable[[Benchmark], T]) -> T:
    """Run the case's script as far as its benchmark, and return ``action(benchmark)``."""
    path = Path(case.path)
    values: list[T] = []
    errors: list[BaseException] = []

    def on_collect(benchmark: Benchmark, params: dict[str, int]) -> None:
        if (name_of(benchmark), params) == (case.name, case.params):
            try:
                with skipping_without_gpu():
                    values.append(action(benchmark))
            except BaseException as error:
                errors.append(error)
            raise _Reached

    try:
        run_script(path, on_collect)
    except BaseException:
        # Ignore an error after the benchmark: stopping main() early may break its clean-up.
        if not (values or errors):
            raise
    if errors:
        raise errors[0]
    if not values:
        raise InputError(f"{path.name} does not collect {case.label} with this side's code")
    return values[0]
