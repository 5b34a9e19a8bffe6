"""Timing each case of a run that compares nothing."""

import dataclasses
from collections.abc import Sequence

from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.runner import open_trial
from benchgate.execution.trials.schedule import whole_rounds
from benchgate.execution.trials.trial import Trial
from benchgate.execution.workspace.journal import Journal
from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.run import Progress


def time_cases(
    supervisor: Supervisor,
    cases: Sequence[Case],
    environment: Environment,
    journal: Journal,
    progress: Progress,
) -> None:
    """Time what the journal does not have yet."""
    finished = [journal.finished(case) for case in cases]
    for index, (case, result) in enumerate(zip(cases, finished, strict=True)):
        if result is None and case.timed:
            progress(case.label, index, len(cases))
            trial = open_trial(supervisor, case, {"head": environment})
            trial.pilot()
            run_alone(trial, trial.rounds_alone)
            # Its counts come later, and until then the journal must show that it lacks them.
            result = dataclasses.replace(trial.result("head"), case=case.counting(()))
            if result.status == "failed":
                supervisor.workspace.require_room()
            journal.add(result)


def run_alone(trial: Trial, rounds: int) -> None:
    while trial.sides and trial.rounds < rounds:
        trial.run_round(whole_rounds({side: trial.plans[side] for side in trial.sides}))
