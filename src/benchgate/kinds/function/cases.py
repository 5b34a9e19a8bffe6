"""Listing a file's ``@benchmark`` functions, and setting one up."""

import hashlib
import inspect
import itertools
import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from benchgate import authoring
from benchgate.authoring import Definition
from benchgate.harness import devices
from benchgate.harness.imports import run_file
from benchgate.harness.memory import HostMemory
from benchgate.harness.seeds import seed_everything
from benchgate.harness.timed_call import TimedCall
from benchgate.harness.workload import Count, Counter
from benchgate.kinds.function.options import Options
from benchgate.kinds.parameters import named_values
from benchgate.records.case import MAX_CASES, Case
from benchgate.records.metric import INSTRUCTIONS, TIME

_USES_DYNAMO = re.compile(r"\btorch\.(?:compile|_dynamo)\b|\boptim\.")
"""Under callgrind, importing it takes longer than counting. A miss costs only that time."""


def expand(options: Options, folder: Path) -> Iterator[Case]:
    path = (folder / options.path).resolve()
    definitions = _load(path)
    if not definitions:
        raise ValueError(f"{path.name} has no @benchmark function")
    # Functions made in a loop, or by one decorator, have the same source but do different things.
    owners: dict[str, object] = {}
    for definition in definitions:
        for case in _cases(definition, path, definition.metrics or options.metrics):
            if owners.setdefault(case.id, definition.function) is not definition.function:
                raise ValueError(
                    f"two different benchmarks are both called {case.token}; rename one, "
                    "or use functools.wraps if a decorator hides their names"
                )
            yield case


def prepare(case: Case) -> TimedCall:
    definition, arguments = _find(case)
    devices.select(case)
    memory = HostMemory()
    call = _set_up(definition, arguments)
    rates = {}
    for name, declared in definition.amounts.items():
        amount = float(_call_with(declared, arguments) if callable(declared) else declared)
        if not 0 < amount < math.inf:
            raise ValueError(f"{name} must be a positive number, not {amount}")
        rates[f"{name}_per_second"] = amount
    return TimedCall(case, call, memory, rates, least_warmup=definition.warmup)


def count(case: Case, counter: Counter) -> dict[str, Count]:
    definition, arguments = _find(case)
    devices.select(case)
    call = _set_up(definition, arguments)
    returned = call()
    if inspect.iscoroutine(returned) or inspect.isgenerator(returned):
        raise TypeError("the counted callable returned a coroutine or generator, which never ran")
    del returned
    if devices.gpu_in_use() and devices.has_device_time(case):
        authoring.skip("it runs on a GPU, whose work is not counted")
    end = time.perf_counter() + definition.warmup
    while time.perf_counter() < end:
        call()
    return {INSTRUCTIONS.name: counter.count_calls(call)}


def _set_up(definition: Definition, arguments: dict[str, Any]) -> Callable[[], object]:
    seed_everything()
    call: Callable[[], object] = _call_with(definition.function, arguments)
    if not callable(call):
        raise TypeError(
            f"{definition.function.__name__} must return the callable to time, "
            f"such as `lambda: x.sum()`, not {type(call).__name__}"
        )
    return call


def _load(path: Path) -> list[Definition]:
    """Give what the file defines or imports by name, even if an earlier file imported it too."""
    start = len(authoring.definitions)
    module = run_file(path)
    visible = {id(value) for value in vars(module).values()}
    decorated = [_with_outer_decorators(definition, module) for definition in authoring.definitions]
    return [
        definition
        for index, definition in enumerate(decorated)
        if id(definition.function) in visible
        or (index >= start and definition.function.__module__ == module.__name__)
    ]


def _with_outer_decorators(definition: Definition, module: ModuleType) -> Definition:
    """A decorator above ``@benchmark`` must take effect, as one below it does."""
    inner = definition.function
    outer = vars(module).get(inner.__name__)
    if callable(outer) and inspect.unwrap(outer, stop=lambda layer: layer is inner) is inner:
        return replace(definition, function=outer)
    return definition


def _cases(definition: Definition, path: Path, metrics: Sequence[str]) -> Iterator[Case]:
    name = definition.function.__name__
    axes = {
        parameter: [text for text, _ in named_values(parameter, values)]
        for parameter, values in definition.grid.items()
    }
    if (size := math.prod(map(len, axes.values()))) > MAX_CASES:
        raise ValueError(f"{name} has {size:,} cases; the limit is {MAX_CASES:,}")
    text = inspect.getsource(definition.function)
    source = hashlib.sha256(text.encode()).hexdigest()[:16]
    spec = {
        "path": str(path),
        "timed": TIME.name in metrics,
        "counted": [INSTRUCTIONS.name] if INSTRUCTIONS.name in metrics else [],
        "preload": ["torch._dynamo"] if _USES_DYNAMO.search(text) else [],
    }
    for point in itertools.product(*axes.values()):
        params = dict(zip(axes, point, strict=True))
        yield Case(
            kind="function",
            group=path.stem,
            name=name,
            params=params,
            threads=params.get("threads", definition.threads),
            requires=definition.requires + devices.labels_needed(params),
            timeout=definition.timeout,
            threshold=definition.threshold,
            source=source,
            spec=spec,
        )


def _find(case: Case) -> tuple[Definition, dict[str, Any]]:
    """Match by name, never by position: a grid may come from the code that differs by side."""
    wanted = {parameter: repr(value) for parameter, value in case.params.items()}
    for definition in _load(Path(case.spec["path"])):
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
    raise LookupError(f"{case.label} is not defined with this side's code")


def _call_with(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    """Pass only the parameters that the function takes."""
    accepted = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        return function(**arguments)
    return function(**{name: value for name, value in arguments.items() if name in accepted})
