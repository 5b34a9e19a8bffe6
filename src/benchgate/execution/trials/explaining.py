"""Profiling both sides of a regressed case."""

from benchgate.analysis.operators import Profile, explain
from benchgate.errors import InfrastructureError
from benchgate.execution.processes.child import CaseError
from benchgate.execution.trials.python_trial import PythonTrial
from benchgate.execution.trials.trial import Trial
from benchgate.records.comparison import Explanation
from benchgate.records.result import Side

_TURNS = 4
_TURN_SECONDS = 0.02
_MOST_LOOPS = 100


def explain_regression(trial: Trial, ratio: float) -> Explanation:
    assert isinstance(trial, PythonTrial)
    seconds = trial.plans["base"].seconds
    loops = max(1, min(_MOST_LOOPS, round(_TURN_SECONDS / seconds)))
    profiles: dict[Side, list[Profile]] = {side: [] for side in trial.sides}
    try:
        for sides in [trial.sides] if trial.interleaved else [[side] for side in trial.sides]:
            with trial.warmed(sides) as children:
                for turn in range(-1, _TURNS):  # The first turn pays for the profiler's start.
                    for child in children[:: -1 if turn % 2 else 1]:
                        profiles[child.side].append(child.ask("profile", loops=loops))
    except (CaseError, InfrastructureError) as error:
        return Explanation(trial.case.id, note=f"The profiler could not run it: {error}")
    return explain(trial.case.id, profiles["base"][1:], profiles["head"][1:], seconds * (ratio - 1))
