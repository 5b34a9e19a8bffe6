"""Listing a file's definitions as cases, and setting one up."""

import contextlib
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, astuple
from pathlib import Path

import torch

from benchgate.authoring import Skipped, skip
from benchgate.errors import InputError, unknown
from benchgate.harness.seeds import seed_everything
from benchgate.harness.timing.memory import HostMemory
from benchgate.harness.workload import Count, Counter, Workload
from benchgate.kinds.grouped import Options
from benchgate.kinds.grouped.cpp.building import Builder, save_family
from benchgate.kinds.grouped.cpp.running import CppLoop
from benchgate.kinds.grouped.parsing import name_of
from benchgate.kinds.grouped.python_loop import PythonLoop, save_scripted
from benchgate.kinds.grouped.snippet import Loop, Snippet, TimedLoop
from benchgate.records.case import Case, digest
from benchgate.records.metric import COUNTED, INSTRUCTIONS, TIME


def expand(options: Options, folder: Path) -> Iterator[Case]:
    # Imported only now: these import torch.utils.benchmark, which is slow, and no round needs it.
    from torch.utils.benchmark.utils.timer import Language

    from benchgate.kinds.grouped.api import RuntimeMode
    from benchgate.kinds.grouped.loading import load_definitions
    from benchgate.kinds.grouped.modes import snippets

    path = (folder / options.path).resolve()
    _reach_siblings(path)
    definitions, backend = load_definitions(path), _backend(options)
    rows = [(label, *row) for label in definitions for row in snippets(definitions[label], backend)]
    cpp = [snippet for _, labels, _, snippet in rows if labels.language is Language.CPP]
    family = save_family(cpp) if INSTRUCTIONS.name in options.metrics and cpp else ""
    for label, labels, threads, snippet in rows:
        compiled = labels.runtime is RuntimeMode.COMPILE
        params = labels.as_dict | {"backend": compiled and backend, "threads": threads}
        yield Case(
            kind="grouped",
            group=path.stem,
            name=name_of(label),
            params={name: value for name, value in params.items() if value},
            threads=threads,
            source=digest(*astuple(snippet)),
            path=str(path),
            timed=TIME.name in options.metrics,
            counted=tuple(name for name in COUNTED if name in options.metrics),
            preload=("torch._dynamo",) if compiled else (),
            prebuild=labels.language is Language.CPP,
            spec={"snippet": asdict(snippet) | {"family": family}},
        )


def prebuild(cases: Sequence[Case]) -> None:
    # With no compiler, build nothing: each case will then skip itself, and say why.
    with contextlib.suppress(Skipped):
        Builder().build([Snippet(**case.spec["snippet"]) for case in cases])


def run(case: Case, measure: Callable[[Workload], None]) -> None:
    measure(TimedLoop(case, *_set_up(case)))


def count(case: Case, counter: Counter) -> dict[str, Count]:
    loop, _ = _set_up(case)
    return {INSTRUCTIONS.name: counter.count_loop(loop.run)}


def _set_up(case: Case) -> tuple[Loop, HostMemory]:
    path = Path(case.path)
    _reach_siblings(path)
    if "snippet" not in case.spec:
        from benchgate.kinds.grouped.loading import load_definitions

        load_definitions(path)  # The file skipped as a whole, and says why again.
        skip(f"{path.name} skipped itself when its cases were listed")
    snippet = Snippet(**case.spec["snippet"])
    built = Builder().find(snippet) if case.params["language"] == "C++" else None
    with tempfile.TemporaryDirectory() as scratch:
        model_path = str(Path(scratch, "model.pt"))
        # Script the model in every process, as it may import this side's code. The seed makes
        # its weights the same in both languages, and on both sides.
        if snippet.script:
            save_scripted(snippet.script, model_path)
        memory = HostMemory()
        seed_everything()
        loop = CppLoop(built, model_path) if built else PythonLoop(snippet, model_path)
    if "backend" in case.params and not torch._dynamo.utils.counters["stats"]["unique_graphs"]:
        skip("torch.compile captured no graph, so this would measure eager code")
    return loop, memory


def _reach_siblings(path: Path) -> None:
    """Let a file import its siblings by its folder's name, even with no ``__init__.py`` there."""
    package = path.parent
    while (package.parent / "__init__.py").exists() and package != package.parent:
        package = package.parent
    sys.path += [str(package.parent), str(path.parent)]


def _backend(options: Options) -> str | None:
    if not isinstance(options.compile, str):
        return "inductor" if options.compile else None
    if options.compile not in (known := torch.compiler.list_backends(exclude_tags=())):
        raise InputError(f"compile: {unknown('backend', options.compile, known)}")
    return options.compile
