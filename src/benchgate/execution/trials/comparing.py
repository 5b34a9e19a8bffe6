"""Spending rounds on a comparison: a few on every case, and the rest on the undecided."""

import time
from collections.abc import Mapping, Sequence

from benchgate.analysis.paired import LOOKS
from benchgate.analysis.verdict import FALSE_ALARM_RATE
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.measuring import run_alone
from benchgate.execution.trials.pair import Pair
from benchgate.execution.trials.runner import open_trial
from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.result import Side
from benchgate.records.run import Progress

_LEAST_BUDGET_SECONDS = 5.0
_SUSPECT_BUDGETS = 3


def compare_cases(
    supervisor: Supervisor,
    cases: Sequence[Case],
    environments: Mapping[Side, Environment],
    progress: Progress,
    base_cases: Mapping[str, Case] | None = None,
    least_rounds: int = LOOKS[0],
    error_share: float = 1.0,
) -> list[Pair]:
    suite = supervisor.suite
    trials = [open_trial(supervisor, case, environments) for case in cases]
    for index, trial in enumerate(trials):
        progress(f"pilot: {trial.case.label}", index, len(trials))
        trial.pilot((base_cases or {}).get(trial.case.id))
    pairs = [
        Pair(trial, suite, error_share * FALSE_ALARM_RATE / len(cases), supervisor.shares_parents)
        for trial in trials
    ]

    started = time.monotonic()
    _advance(pairs, least_rounds, progress)
    first_look = time.monotonic() - started
    # A missed regression costs more than an inconclusive, so what looks like a change gets longer.
    least = max(_LEAST_BUDGET_SECONDS, first_look)
    if suite.budget is None:
        _spend(pairs, least, _SUSPECT_BUDGETS * least, progress)
    else:
        _spend(pairs, suite.budget, suite.budget, progress)

    for trial in trials:
        if len(trial.sides) == 1 and not trial.rounds:
            run_alone(trial, trial.rounds_alone)
    return pairs


def _spend(pairs: Sequence[Pair], budget: float, suspect_budget: float, progress: Progress) -> None:
    started = time.monotonic()

    def deadline(pair: Pair) -> float:
        return started + (suspect_budget if pair.suspect else budget)

    # Whatever the budget, what looks like a change gets its fresh parent.
    _advance([pair for pair in pairs if pair.suspect], LOOKS[1], progress)
    while due := [pair for pair in pairs if pair.undecided and time.monotonic() < deadline(pair)]:
        pair = min(due, key=lambda pair: pair.trial.rounds)
        look = next(rounds for rounds in LOOKS if rounds > pair.trial.rounds)
        _advance([pair], look, progress, deadline(pair))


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
