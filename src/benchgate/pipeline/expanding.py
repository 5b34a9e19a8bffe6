"""The stages that come before measuring: where it runs, and what."""

from dataclasses import dataclass

from benchgate.environment import capture_environment
from benchgate.errors import InputError
from benchgate.execution.expansion import expand_suite
from benchgate.execution.supervisor import Supervisor
from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.result import Side
from benchgate.records.run import Expanded
from benchgate.suite.selection import select


@dataclass(frozen=True)
class Expansion:
    cases: list[Case]
    base_cases: dict[str, Case] | None = None
    """What base's own suite has of the selection, by id; None if there is no such suite."""
    warnings: tuple[str, ...] = ()
    failure: str = ""
    """Why head has no cases, where it broke a suite that works on base."""
    elsewhere: tuple[Case, ...] = ()
    """Head's cases that a filter left out, or that belong to other shards."""
    error_share: float = 1.0
    """This shard's part of the run's false-alarm rate."""
    expanded: Expanded | None = None

    @property
    def missing(self) -> list[Case]:
        """Base's cases that head lacks."""
        kept = {case.id for case in self.cases}
        return [case for case in (self.base_cases or {}).values() if case.id not in kept]


def capture(supervisor: Supervisor) -> dict[Side, Environment]:
    return {
        side: capture_environment(supervisor.software(side), subject.revision)
        for side, subject in supervisor.subjects.items()
    }


def expand(supervisor: Supervisor) -> Expansion:
    selection = supervisor.workspace.job.selection
    base = supervisor.subjects.get("base")
    base_cases, warnings = None, base.warnings if base else ()
    if base and base.suite:
        try:
            base_cases = expand_suite(supervisor, "base", base.suite)
        except InputError as error:
            warnings = (
                f"Removed cases are not listed, as base's suite cannot be expanded: {error}",
            )
    try:
        cases = expand_suite(supervisor, "head", supervisor.suite)
    except InputError as error:
        if base_cases is None:
            raise
        lost = {case.id: case for case in select(base_cases, selection)}
        return Expansion([], lost, failure=f"head's suite cannot be expanded: {error}")
    if base_cases is None:
        return Expansion(select(cases, selection), warnings=warnings)
    either = {case.id: case for case in (*base_cases, *cases)}
    chosen = {case.id for case in select(list(either.values()), selection)}
    return Expansion(
        [case for case in cases if case.id in chosen],
        {case.id: case for case in base_cases if case.id in chosen},
    )
