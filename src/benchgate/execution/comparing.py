"""Spending rounds on a comparison: a few on every case, and the rest on the undecided."""

import time
from collections.abc import Mapping, Sequence

from benchgate.analysis.paired import LOOKS
from benchgate.analysis.verdict import FALSE_ALARM_RATE
from benchgate.execution.measuring import Progress, run_alone
from benchgate.execution.pair import Pair
from benchgate.execution.supervisor import Supervisor
from benchgate.execution.trial import Trial
from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.result import Side

_LEAST_BUDGET_SECONDS = 10.0
_BUDGET_IN_FIRST_LOOKS = 2.0


def compare_cases(
    supervisor: Supervisor,
    cases: Sequence[Case],
    environments: Mapping[Side, Environment],
    progress: Progress,
    base_cases: Mapping[str, Case] | None = None,
    least_rounds: int = LOOKS[0],
) -> list[Pair]:
    suite = supervisor.suite
    trials = [Trial(supervisor, case, environments) for case in cases]
    for index, trial in enumerate(trials):
        progress(f"pilot: {trial.case.label}", index, len(trials))
        trial.pilot((base_cases or {}).get(trial.case.id))
    pairs = [Pair(trial, suite, FALSE_ALARM_RATE / len(cases)) for trial in trials]

    started = time.monotonic()
    _advance(pairs, least_rounds, progress)
    first_look = time.monotonic() - started
    budget = suite.budget
    if budget is None:
        budget = max(_LEAST_BUDGET_SECONDS, _BUDGET_IN_FIRST_LOOKS * first_look)
    deadline = time.monotonic() + budget

    # Whatever the budget, what looks like a change gets its fresh parent.
    _advance([pair for pair in pairs if pair.suspect], LOOKS[1], progress)
    while (undecided := [pair for pair in pairs if pair.undecided]) and time.monotonic() < deadline:
        # Suspects may run a look ahead: a missed regression costs more than an inconclusive.
        pair = min(undecided, key=lambda pair: pair.trial.rounds * (0.6 if pair.suspect else 1))
        _advance([pair], next(n for n in LOOKS if n > pair.trial.rounds), progress, deadline)

    for trial in trials:
        if len(trial.sides) == 1 and not trial.rounds:
            run_alone(trial, suite.rounds)
    return pairs


def _advance(
    pairs: Sequence[Pair], rounds: int, progress: Progress, deadline: float = float("inf")
) -> None:
    """Go round the cases, so that no one case has all its rounds in one burst of noise."""
    total = sum(rounds - pair.trial.rounds for pair in pairs)
    done = 0
    while due := [pair for pair in pairs if pair.comparable and pair.trial.rounds < rounds]:
        if time.monotonic() >= deadline:
            break
        for pair in due:
            progress(f"round {pair.trial.rounds + 1}: {pair.trial.case.label}", done, total)
            pair.run_round()
            done += 1
    for pair in pairs:
        pair.look()
