"""Timing a graph under one fuser."""

import contextlib
import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

from benchgate.harness.seeds import seed_everything
from benchgate.harness.timing.memory import HostMemory
from benchgate.harness.timing.timed_call import TimedCall
from benchgate.harness.workload import Plan
from benchgate.kinds.fuser import torchscript
from benchgate.kinds.fuser.checking import Reference
from benchgate.kinds.fuser.graph import Graph, cause, naming
from benchgate.records.case import Case

_WARMUP_CALLS = 10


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
