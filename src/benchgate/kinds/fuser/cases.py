"""Listing a source's graphs under each fuser, and setting one up."""

import contextlib
import dataclasses
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchgate.authoring import skip
from benchgate.errors import InputError, unknown
from benchgate.harness import devices
from benchgate.harness.seeds import seed_everything
from benchgate.harness.timing.memory import HostMemory
from benchgate.harness.timing.timed_call import TimedCall
from benchgate.harness.workload import Plan, Workload
from benchgate.kinds.fuser import Options, ir, torchscript
from benchgate.kinds.fuser.checking import Reference
from benchgate.kinds.fuser.graph import Graph, cause, naming
from benchgate.kinds.fuser.loading import find_graph, read_graphs
from benchgate.records.case import Case, digest

_WARMUP_CALLS = 10
_COPIES = 4
"""How many copies of the inputs exist at once: the timed one, and three for checking outputs."""


def expand(options: Options, folder: Path) -> Iterator[Case]:
    path = (folder / options.path).resolve()
    graphs = read_graphs(path)
    for name in options.graphs or ():
        if name not in graphs:
            raise InputError(f"{path.name}: {unknown('graph', name, graphs)}")
    graphs = {name: graphs[name] for name in options.graphs or graphs}
    _require_a_usable_graph(graphs, path)
    for name, text in graphs.items():
        text = ir.tidy(text)
        source = digest(text)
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
                path=str(path),
                baseline=("fuser", "no_fuser") if "no_fuser" in options.fusers else (),
            )


def run(case: Case, measure: Callable[[Workload], None]) -> None:
    # Read the graph again here, because a module may make its graphs from this side's code.
    path = Path(case.path)
    text = find_graph(path, case.name)
    devices.select(case)
    with naming(case.name, path):
        graph = Graph(text, case.params["device"])
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if graph.input_bytes * (1 if case.needs_gpu else _COPIES) > memory:
        skip(
            f"its inputs and constants take {graph.input_bytes / 1e9:,.1f} GB, "
            f"which is too much for this machine's {memory / 1e9:,.1f} GB"
        )
    measure(FusedCall(case, graph))


class FusedCall(TimedCall):
    """Times a compiled graph. Only the pilot checks outputs, as that raises peak memory."""

    def __init__(self, case: Case, graph: Graph) -> None:
        self._graph = graph
        fuser, device = case.params["fuser"], case.params["device"]
        with contextlib.ExitStack() as settings:
            if fuser == "inductor":
                # Imported only now: it takes seconds, which other fusers' cases need not spend.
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
                with naming(case.name, Path(case.path)):
                    Reference(graph)  # Raises if it is the graph that is at fault.
                raise RuntimeError(f"{fuser} fails on this graph: {cause(error)}") from error
            # Keep the settings until the process ends: TorchScript may optimize again at any call.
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


def _require_a_usable_graph(graphs: dict[str, str], path: Path) -> None:
    """Raise if no graph can be parsed. Otherwise a bad graph fails only its own cases."""
    errors = []
    for name, text in graphs.items():
        try:
            with naming(name, path):
                Graph(text, "cpu")
        except InputError as error:
            errors.append(error)
        else:
            return
    raise errors[0]
