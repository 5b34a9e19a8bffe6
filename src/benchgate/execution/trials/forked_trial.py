"""The forked processes of a timed case: starting them, setting them up, and trying again."""

import contextlib
import dataclasses
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from benchgate.execution.processes.child import CaseError, Child, ask_all, gather
from benchgate.execution.processes.fork_server import Server
from benchgate.execution.trials.differences import HeapCheck
from benchgate.execution.trials.shared_imports import SharedImports, Trace
from benchgate.execution.trials.timed_trial import FilesUsed, TimedTrial
from benchgate.records.result import Side

T = TypeVar("T")

_GPU_CORES = 4
"""The cores that a GPU case gets, as autograd and the driver have threads of their own."""


class ForkedTrial(TimedTrial):
    """What a case's pilots and its rounds have in common."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._server = 0
        """The number of the latest children's fork server."""
        self._timed_out_once: set[Side] = set()
        self.imports = SharedImports(self.supervisor, self.cases)
        self.heap = HeapCheck(self.case.threshold or self.supervisor.suite.threshold)

    def files_used(self) -> list[FilesUsed] | None:
        with contextlib.suppress(CaseError), self.children(self.sides, "trace") as children:
            for index, child in enumerate(children):
                cores = self.pilot_cores(index) or self.supervisor.cores
                child.send("trace_files", **self._request(child), cores=cores)
            if all(found := gather(children)):
                return [FilesUsed(**each) for each in found]
        return None

    def run_step(self, step: Callable[[], T]) -> T | None:
        """Run a step, and record its error if it has one.

        The step is repeated after a side's first timeout. If it failed in a side server's child, it
        is repeated in an ordinary child, since a fork after its imports may be what broke the case.
        """
        forked: CaseError | None = None
        while True:
            try:
                done = step()
            except CaseError as error:
                again = error.status == "timeout" and error.side not in self._timed_out_once
                self.note_timeout(error)
                if self.imports.in_use and error.status != "skipped":
                    forked, self.imports.allowed = error, False
                elif not again:
                    self.errors[error.side] = error
                    self.imports.allowed |= forked is not None  # The server was not to blame.
                    return None
            else:
                if forked:
                    self.warnings.append(
                        f"{forked.side} failed once when it was forked after its imports, so "
                        f"each round imported afresh: {forked.reason}"
                    )
                return done

    def note_timeout(self, error: CaseError) -> None:
        """After a timeout, import afresh, so that the next try is the last."""
        if error.status == "timeout":
            self._timed_out_once.add(error.side)
            self.imports.allowed = False

    @contextlib.contextmanager
    def children(
        self, sides: Sequence[Side], heading: str, server: int = 0, bare: bool = False
    ) -> Iterator[list[Child]]:
        wanted = [(side, self.log(side, heading)) for side in sides]
        bare |= self.imports.bare
        self.supervisor.await_servers(server, bare)
        # Ask for every side's server even for one child, so that the sides are treated alike.
        origins = self.imports.servers(self.sides, server, self.timeout)
        self._server = server
        with self._gpus_locked(), self._start(wanted, heading, server, origins, bare) as children:
            yield children

    def _start(
        self,
        wanted: Sequence[tuple[Side, Path]],
        heading: str,
        server: int,
        origins: Mapping[Side, Server],
        bare: bool,
    ) -> contextlib.AbstractContextManager[list[Child]]:
        """Start the children. A kind whose processes serve several cases overrides this."""
        return self.supervisor.children(wanted, self.timeout, server, origins, bare)

    def set_up(self, children: Sequence[Child], shuffle: bool, seed: int = 0) -> None:
        for child in children:
            layout = random.getrandbits(32) if shuffle else None
            own_heap = shuffle and self.heap.hides_a_change
            child.send(
                "set_up",
                **self._request(child),
                layout=layout,
                own_heap=own_heap,
                seed=seed,
                tuning=self._tuning_folder(child.side),
            )
        gather(children)

    def tear_down(self, children: Sequence[Child]) -> list[dict[str, Any]]:
        reports = ask_all(children, "tear_down")
        for child, report in zip(children, reports, strict=True):
            if report["recompile_limit"]:
                self.counts.at_recompile_limit.add(child.side)
        return reports

    def replan(self, **changes: Any) -> None:
        for side in self.sides:
            self.plans[side] = dataclasses.replace(self.plans[side], **changes)

    def has_room_for_all(self) -> bool:
        """Return whether the sides can be set up and warmed at once.

        On a GPU each would autotune against the other. Threads without a core stall their pool.
        """
        cores = len(self.supervisor.cores)
        return len(self.sides) * self.core_count() <= cores and not self.uses_gpu()

    def pilot_cores(self, index: int) -> list[int]:
        return self.cores()[index * self.core_count() :][: self.core_count()]

    def cores(self) -> list[int]:
        """Return the cores, best first. For a GPU case, those on the card's NUMA node lead."""
        gpus = self.environments["head"].gpus[self.case.gpu_index :] if self.uses_gpu() else ()
        near = gpus[0].cores if gpus else ()
        return sorted(self.supervisor.cores, key=lambda core: core not in near)

    def core_count(self) -> int:
        # A baseline may have more threads than the case that is ranked against it.
        threads = max(case.threads for case in self.cases.values())
        each = max(threads, _GPU_CORES if self.uses_gpu() else 1)
        return each * max(1, self.case.ranks)

    def _tuning_folder(self, side: Side) -> str | None:
        """Return a cache for Inductor that only this fork server's rounds of a GPU case share.

        With a single cache, one lucky choice by the autotuner would recur in every round, and so
        pass for a change.
        """
        if not (self.supervisor.compares and self.uses_gpu()):
            return None
        return str(self.supervisor.workspace.folder / "extensions" / f"{side}-{self._server}")

    def _request(self, child: Child) -> dict[str, Any]:
        return self.supervisor.locate(child.side, self.case.kind) | {"case": self.cases[child.side]}


def trace_calls(children: Sequence[Child], constants: list[Any]) -> dict[Side, Trace | None]:
    for child in children:
        child.renew()
    traces = map(Trace.of, constants, ask_all(children, "trace"))
    return {child.side: trace for child, trace in zip(children, traces, strict=True)}
