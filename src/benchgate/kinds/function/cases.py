"""Listing a file's ``@benchmark`` functions, and setting one up."""

import contextlib
import inspect
import itertools
import math
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from benchgate.authoring import Definition, decorator, skip
from benchgate.errors import InputError
from benchgate.harness import devices
from benchgate.harness.benchmark_file import run_file
from benchgate.harness.seeds import seed_everything
from benchgate.harness.timing.memory import HostMemory
from benchgate.harness.timing.outputs import refuse_lazy
from benchgate.harness.timing.ranks import GroupCall, start_ranks
from benchgate.harness.timing.timed_call import TimedCall
from benchgate.harness.workload import Count, Counter, Workload
from benchgate.kinds.function import Options
from benchgate.kinds.parameters import named_values
from benchgate.records.case import Case, digest
from benchgate.records.metric import COUNTED, INSTRUCTIONS, TIME
from benchgate.records.reasons import Reason

_USES_DYNAMO = re.compile(r"\btorch\.(?:compile|_dynamo)\b|\boptim\.")
"""Finds code that will import Dynamo, to preload it: under callgrind that import is slow."""


def expand(options: Options, folder: Path) -> Iterator[Case]:
    path = (folder / options.path).resolve()
    definitions = _load_definitions(path)
    if not definitions:
        raise InputError(f"{path.name} has no @benchmark function")
    # Return a generator, so that the caller can stop at its limit on the number of cases.
    return _distinct_cases(definitions, path, options)


def run(case: Case, measure: Callable[[Workload], None]) -> None:
    # Start the ranks first: the file may use the GPU, and a later fork could not.
    with start_ranks(case) if case.ranks else contextlib.nullcontext() as group:
        definition, arguments = _find(case)
        devices.select(case, group.rank if group else None)
        memory = HostMemory()
        with _set_up(definition, arguments) as call:
            rest = memory, _rates(definition, arguments), definition.warmup
            if not group:
                measure(TimedCall(case, call, *rest))
            elif group.rank:
                group.follow(call)
            else:
                measure(GroupCall(case, group, call, *rest))
                group.dismiss()


def count(case: Case, counter: Counter) -> dict[str, Count]:
    definition, arguments = _find(case)
    devices.select(case)
    with _set_up(definition, arguments) as call:
        refuse_lazy(call())
        if devices.gpu_in_use() and devices.has_device_time(case):
            skip(Reason.COUNT_ON_GPU())
        end = time.perf_counter() + definition.warmup
        while time.perf_counter() < end:
            call()
        return {INSTRUCTIONS.name: counter.count_calls(call)}


def _load_definitions(path: Path) -> list[Definition]:
    """Return the benchmarks that a file defines, or imports by name from another file."""
    start = len(decorator.definitions)
    module = run_file(path)
    visible = {id(value) for value in vars(module).values()}
    decorated = [_with_outer_decorators(definition, module) for definition in decorator.definitions]
    return [
        definition
        for index, definition in enumerate(decorated)
        if id(definition.function) in visible
        or (index >= start and definition.function.__module__ == module.__name__)
    ]


def _with_outer_decorators(definition: Definition, module: ModuleType) -> Definition:
    """Return the definition, with any decorators written above ``@benchmark`` applied too."""
    inner = definition.function
    outer = vars(module).get(inner.__name__)
    if callable(outer) and inspect.unwrap(outer, stop=lambda layer: layer is inner) is inner:
        return replace(definition, function=outer)
    return definition


@contextlib.contextmanager
def _set_up(definition: Definition, arguments: dict[str, Any]) -> Iterator[Callable[[], object]]:
    """Yield the callable to time. If the function yielded it, then run the rest as teardown."""
    seed_everything()
    name, made = definition.function.__name__, _call_with(definition.function, arguments)
    steps = made if inspect.isgenerator(made) else iter([made])
    if not callable(call := next(steps, None)):
        raise InputError(
            f"{name} must return the callable to time, "
            f"such as `lambda: x.sum()`, not {type(call).__name__}"
        )
    yield call
    for _ in steps:
        raise InputError(f"{name} yields twice; for several cases, give it params")


def _rates(definition: Definition, arguments: dict[str, Any]) -> dict[str, float]:
    rates = {}
    for name, declared in definition.amounts.items():
        amount = float(_call_with(declared, arguments) if callable(declared) else declared)
        if not 0 < amount < math.inf:
            raise InputError(f"{name} must be a positive number, not {amount}")
        rates[f"{name}_per_second"] = amount
    return rates


def _distinct_cases(
    definitions: Sequence[Definition], path: Path, options: Options
) -> Iterator[Case]:
    # Tell functions apart by identity: those made in a loop or by a decorator share their source.
    owners: dict[str, object] = {}
    for definition in definitions:
        for case in _cases(definition, path, definition.metrics or options.metrics):
            if owners.setdefault(case.id, definition.function) is not definition.function:
                raise InputError(
                    f"two different benchmarks are both called {case.token}; rename one, "
                    "or use functools.wraps if a decorator hides their names"
                )
            yield case


def _cases(definition: Definition, path: Path, metrics: Sequence[str]) -> Iterator[Case]:
    name = definition.function.__name__
    axes = {
        parameter: [text for text, _ in named_values(parameter, values)]
        for parameter, values in definition.grid.items()
    }
    baseline: tuple[Any, ...] = ()
    if definition.baseline:
        parameter, value = definition.baseline
        baseline = parameter, axes[parameter][definition.grid[parameter].index(value)]
    text = _text_of(definition.function, path)
    source = digest(text)
    preload = ("torch._dynamo",) if _USES_DYNAMO.search(text) else ()
    for point in itertools.product(*axes.values()):
        params = dict(zip(axes, point, strict=True))
        ranks = definition.ranks and params.setdefault("ranks", definition.ranks)
        yield Case(
            kind="function",
            group=path.stem,
            name=name,
            params=params,
            threads=params.get("threads", definition.threads),
            requires=definition.requires + devices.labels_needed(params, ranks),
            timeout=definition.timeout,
            threshold=definition.threshold,
            source=source,
            path=str(path),
            timed=TIME.name in metrics,
            counted=tuple(name for name in COUNTED if name in metrics),
            preload=preload,
            ranks=ranks,
            warm_cache=definition.cache == "warm",
            baseline=baseline,
            tolerances=_tolerances(definition.tolerance),
        )


def _tolerances(given: Any) -> dict[str, Any] | None:
    """Return the tolerances by dtype name, with "" for any dtype; None for an infinite one."""
    if given == math.inf:
        return None
    by_dtype = given if isinstance(given, Mapping) else {} if given is None else {"": given}
    return {str(dtype).removeprefix("torch."): value for dtype, value in by_dtype.items()}


def _text_of(function: Callable[..., Any], path: Path) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):  # It was made by exec, or is an object; use its file's text.
        return path.read_text(encoding="utf-8-sig", errors="replace")


def _find(case: Case) -> tuple[Definition, dict[str, Any]]:
    """Return a case's definition and arguments, by their names: the sides' grids may differ."""
    for definition in _load_definitions(Path(case.path)):
        wanted = {parameter: repr(value) for parameter, value in case.params.items()}
        if definition.ranks and "ranks" not in definition.grid:
            wanted.pop("ranks", None)
        if definition.function.__name__ != case.name or definition.grid.keys() != wanted.keys():
            continue
        arguments = {
            parameter: value
            for parameter, values in definition.grid.items()
            for text, value in named_values(parameter, values)
            if repr(text) == wanted[parameter]
        }
        if len(arguments) == len(wanted) and (
            "threads" in wanted or definition.threads == case.threads
        ):
            return definition, arguments
    raise InputError(f"{case.label} is not defined with this side's code")


def _call_with(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    """Call the function with only the arguments that it takes."""
    accepted = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        return function(**arguments)
    return function(**{name: value for name, value in arguments.items() if name in accepted})
