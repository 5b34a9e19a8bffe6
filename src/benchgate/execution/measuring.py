"""Measuring each case of a run that compares nothing."""

from collections.abc import Callable, Sequence

from benchgate.execution.journal import Journal
from benchgate.execution.schedule import whole_rounds
from benchgate.execution.supervisor import Supervisor
from benchgate.execution.trial import Trial
from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.result import Result

Progress = Callable[[str, int, int], None]
"""Takes what is being done, how many steps are finished, and how many there are."""


def measure_cases(
    supervisor: Supervisor, cases: Sequence[Case], environment: Environment, progress: Progress
) -> list[Result]:
    """Measure what the run's journal does not have yet."""
    journal = Journal(supervisor.workspace.journal, environment)
    finished = [journal.finished(case) for case in cases]
    results = []
    for index, (case, result) in enumerate(zip(cases, finished, strict=True)):
        if result is None:
            progress(case.label, index, len(cases))
            trial = Trial(supervisor, case, {"head": environment})
            trial.pilot()
            run_alone(trial, supervisor.suite.rounds)
            journal.add(result := trial.result("head"))
        results.append(result)
    return results


def run_alone(trial: Trial, rounds: int) -> None:
    while trial.sides and trial.rounds < rounds:
        trial.run_round(whole_rounds({side: trial.plans[side] for side in trial.sides}))
