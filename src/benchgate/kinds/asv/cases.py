"""Listing asv's benchmarks, and setting one up."""

import contextlib
import inspect
import itertools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchgate.authoring import skip
from benchgate.errors import InputError
from benchgate.harness import devices
from benchgate.harness.seeds import seed_everything
from benchgate.harness.timing.memory import HostMemory
from benchgate.harness.workload import Workload
from benchgate.kinds.asv import Options, discovery
from benchgate.kinds.asv.discovery import Benchmark, setting, steps
from benchgate.kinds.asv.workloads import Prepared, workload_for
from benchgate.kinds.parameters import NOT_PLAIN, plain
from benchgate.records.case import Case, canonical_json, digest
from benchgate.records.limits import MAX_TIMEOUT

_EXTRA_SECONDS = 10
"""Added to a timeout, for the imports and for a pilot, which makes more calls than asv would."""


def expand(options: Options, folder: Path) -> Iterator[Case]:
    package = (folder / options.path).resolve()
    found = {b.name: b for m in discovery.modules(package) for b in discovery.benchmarks_of(m)}
    if not found:
        raise InputError(f"{package.name} has no time_, peakmem_ or track_ benchmark")
    for benchmark in found.values():
        sources = benchmark.sources()
        source = _source([sources[0], *steps(sources, "setup"), setting(sources, "setup_cache")])
        for params, _ in _points(sources):
            yield Case(
                kind="asv",
                group=package.name,
                name=benchmark.name,
                params=params,
                threads=options.threads,
                requires=devices.labels_needed(params),
                timeout=_timeout(sources),
                source=source,
                header=(str(package), str(package)),
                spec={"module": benchmark.module.__name__.partition(".")[2]},
            )


def begin(header: str) -> None:
    for _ in discovery.modules(Path(header)):
        pass


def run(case: Case, measure: Callable[[Workload], None]) -> None:
    benchmark, sources, values = _find(case)
    if values in setting(sources, "skip_params", []):
        skip("its skip_params list these parameters")
    devices.select(case)
    setups, teardowns = steps(sources, "setup")[::-1], steps(sources, "teardown")
    # asv runs benchmarks in a temporary folder, where setup_cache may leave files for them.
    with contextlib.chdir(tempfile.mkdtemp()), _skipping():
        seed_everything()
        if (cached := _cache(setting(sources, "setup_cache"), setups)) is not None:
            values = (cached, *values)
        memory = HostMemory()
        prepared = Prepared(sources[0], values, setups, teardowns)
        prepared.set_up()
        measure(workload_for(benchmark.type, prepared, sources, case, memory))
        prepared.tear_down()


def _cache(setup_cache: Callable[[], Any] | None, setups: list[Callable[..., Any]]) -> Any:
    """Run ``setup_cache``, after each ``setup`` that is a plain function and needs no arguments."""
    if setup_cache is None:
        return None
    for setup in filter(inspect.isfunction, setups):
        try:
            inspect.signature(setup).bind()
        except TypeError:
            continue
        setup()
    return setup_cache()


@contextlib.contextmanager
def _skipping() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        skip(f"it raised {error!r}")


def _find(case: Case) -> tuple[Benchmark, list[Any], tuple[Any, ...]]:
    module = discovery.import_module(Path(case.header[0]), case.spec["module"])
    for benchmark in discovery.benchmarks_of(module):
        if benchmark.name == case.name:
            for params, values in _points(sources := benchmark.sources()):
                if canonical_json(params) == canonical_json(case.params):
                    return benchmark, sources, values
    raise InputError(f"{case.label} is not defined with this side's code")


def _points(sources: list[Any]) -> Iterator[tuple[dict[str, Any], tuple[Any, ...]]]:
    """Yield each combination of the parameters, as reports name it and as the function takes it."""
    axes = list(setting(sources, "params", []))
    if axes and not isinstance(axes[0], list | tuple):
        axes = [axes]
    names = [*map(str, setting(sources, "param_names", []))][: len(axes)]
    names += [f"param{number + 1}" for number in range(len(names), len(axes))]
    for point in itertools.product(*(_named([*axis]) for axis in axes)):
        labels = (label for label, _ in point)
        yield dict(zip(names, labels, strict=True)), tuple(value for _, value in point)


def _named(values: list[Any]) -> list[tuple[Any, Any]]:
    """Pair each value with its label: its JSON form if plain and new, else its type and index."""
    labels = [*map(plain, values)]
    texts = [None if label is NOT_PLAIN else canonical_json(label) for label in labels]
    return [
        (label if text and texts.index(text) == at else f"{type(value).__name__} {at}", value)
        for at, (label, text, value) in enumerate(zip(labels, texts, values, strict=True))
    ]


def _timeout(sources: list[Any]) -> float | None:
    """Return a process's timeout, or None if the benchmark sets none.

    It includes that of ``setup_cache``, which runs in the same process here, unlike in asv.
    """
    if (own := setting(sources, "timeout")) is None:
        return None
    cache = setting(sources, "setup_cache")
    return min(
        float(own + (getattr(cache, "timeout", own) if cache else 0) + _EXTRA_SECONDS), MAX_TIMEOUT
    )


def _source(functions: list[Any]) -> str:
    texts = []
    for function in functions:
        with contextlib.suppress(OSError, TypeError):
            texts.append(inspect.getsource(function))
    return digest(texts)
