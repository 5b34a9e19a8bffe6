"""Listing a source's graphs under each fuser, and setting one up."""

import contextlib
import dataclasses
import difflib
import functools
import hashlib
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchgate.authoring import skip
from benchgate.harness import devices
from benchgate.harness.memory import HostMemory
from benchgate.harness.seeds import seed_everything
from benchgate.harness.timed_call import TimedCall
from benchgate.harness.workload import Plan
from benchgate.kinds.fuser import ir, torchscript
from benchgate.kinds.fuser.checking import Reference
from benchgate.kinds.fuser.graph import Graph, cause
from benchgate.kinds.fuser.options import Options
from benchgate.kinds.fuser.sources import read_graphs
from benchgate.records.case import Case

_WARMUP_CALLS = 10
_COPIES = 4
"""Of the inputs: those that are timed, and three while outputs are checked."""


def expand(options: Options, folder: Path) -> Iterator[Case]:
    path = (folder / options.path).resolve()
    graphs = _chosen(read_graphs(path), options.graphs, path)
    _require_a_usable_graph(graphs, path)
    for name, text in graphs.items():
        text = ir.tidy(text)
        source = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
        places = options.devices or (ir.device_of(text),)
        for device, fuser in itertools.product(places, options.fusers):
            params = {"fuser": fuser, "device": device}
            yield Case(
                kind="fuser",
                group=path.stem,
                name=name,
                params=params,
                threads=options.threads,
                requires=devices.labels_needed(params),
                source=source,
                spec={"path": str(path)},
            )


def prepare(case: Case) -> "FusedCall":
    # Read again, not carried in the case: a module may make its graphs from this side's code.
    path = Path(case.spec["path"])
    text = read_graphs(path).get(case.name)
    if text is None:
        raise LookupError(f"{path.name} has no graph {case.name} with this side's code")
    devices.select(case)
    with _naming(case.name, path):
        graph = Graph(text, case.params["device"])
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if graph.input_bytes * (1 if case.needs_gpu else _COPIES) > memory:
        skip(
            f"its inputs take {graph.input_bytes / 1e9:,.1f} GB, "
            f"which is too much for this machine's {memory / 1e9:,.1f} GB"
        )
    return FusedCall(case, graph)


class FusedCall(TimedCall):
    """The pilot checks the outputs. Rounds do not, as that would count towards peak memory."""

    def __init__(self, case: Case, graph: Graph) -> None:
        self._graph = graph
        fuser, device = case.params["fuser"], case.params["device"]
        with contextlib.ExitStack() as settings:
            if fuser == "inductor":
                # Importing it takes seconds, which no other fuser's case should wait for.
                from benchgate.kinds.fuser import inductor

                inductor.require(device)
                compile_graph = inductor.compile_graph
            else:
                settings.enter_context(torchscript.turned_on(fuser, device))
                compile_graph = functools.partial(torchscript.compile_graph, fuser=fuser)
            memory = HostMemory()
            inputs = graph.inputs()
            try:
                self._compiled = compile_graph(graph, inputs)
            except (RuntimeError, IndexError) as error:
                with _naming(case.name, Path(case.spec["path"])):
                    Reference(graph)  # Raises if it is the graph that is at fault.
                raise RuntimeError(f"{fuser} fails on this graph: {cause(error)}") from error
            # Held for the life of the process: TorchScript may optimize again at any call.
            self._settings = settings.pop_all()
        call = functools.partial(self._compiled.function, *inputs)
        for _ in range(_WARMUP_CALLS):
            call()
        super().__init__(case, call, memory, rates={})

    def pilot(self, cores: Sequence[int]) -> Plan:
        warnings = self._check_outputs()
        fuser = self._case.params["fuser"]
        fused = self._compiled.fused and not self._compiled.bypassed()
        if not fused and fuser != "no_fuser":
            warnings.append(f"{fuser} works here, but fused nothing in this graph")
        seed_everything()
        plan = super().pilot(cores)
        return dataclasses.replace(
            plan, warnings=(*plan.warnings, *warnings), details={"fused": fused}
        )

    def warm(self, plan: Plan) -> None:
        if plan.details["fused"] and not self._compiled.fused:
            raise RuntimeError("the graph was fused in the pilot, but not in this round")
        super().warm(plan)

    def _check_outputs(self) -> list[str]:
        reference = Reference(self._graph)
        reference.check(self._compiled.function)
        return list(reference.warnings())


def _chosen(graphs: dict[str, str], names: Sequence[str] | None, path: Path) -> dict[str, str]:
    for name in names or ():
        if name not in graphs:
            nearest = ", ".join(difflib.get_close_matches(name, graphs, cutoff=0))
            raise ValueError(f'{path.name} has no graph "{name}"; the nearest are: {nearest}')
    return {name: graphs[name] for name in names or graphs}


def _require_a_usable_graph(graphs: dict[str, str], path: Path) -> None:
    """One bad graph fails only its own cases; a source with no good one is bad input."""
    errors = []
    for name, text in graphs.items():
        try:
            with _naming(name, path):
                Graph(text, "cpu")
        except ValueError as error:
            errors.append(error)
        else:
            return
    raise errors[0]


@contextlib.contextmanager
def _naming(name: str, path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f'the graph "{name}" in {path.name}: {error}') from None
