"""Spending rounds on a comparison: a few on every case, and the rest on the undecided."""

import time
from collections.abc import Sequence

from benchgate.analysis.paired import LOOKS
from benchgate.analysis.verdict import FALSE_ALARM_RATE
from benchgate.execution.trials.pair import Pair
from benchgate.execution.trials.timed_trial import TimedTrial
from benchgate.records.run import Progress

_LEAST_BUDGET_SECONDS = 5.0
_SUSPECT_BUDGETS = 3


def compare_trials(
    trials: Sequence[TimedTrial],
    progress: Progress,
    budget: float | None,
    error_share: float,
    least_rounds: int,
) -> list[Pair]:
    """Run the trials until each is decided or the budget, in seconds, is spent.

    ``error_share`` is their part of the run's false-alarm rate.
    """
    for index, trial in enumerate(trials):
        progress(f"pilot: {trial.case.label}", index, len(trials))
        trial.pilot()
    pairs = [Pair(trial, error_share * FALSE_ALARM_RATE / len(trials)) for trial in trials]

    started = time.monotonic()
    _advance(pairs, max(least_rounds, LOOKS[0]), progress)
    if budget is None:
        # Spend as long again. What looks like a change gets longer, as missing one costs most.
        again = max(_LEAST_BUDGET_SECONDS, time.monotonic() - started)
        _spend(pairs, again, _SUSPECT_BUDGETS * again, progress)
    else:
        _spend(pairs, budget, budget, progress)

    for trial in trials:
        if len(trial.sides) == 1 and not trial.rounds:
            trial.run_alone()
    return pairs


def _spend(pairs: Sequence[Pair], budget: float, suspect_budget: float, progress: Progress) -> None:
    """Take undecided cases to their next look, those with the fewest rounds first."""
    started = time.monotonic()

    def deadline(pair: Pair) -> float:
        return started + (suspect_budget if pair.suspect else budget)

    # Whatever the budget, bring what looks like a change to the second look. The added rounds come
    # from the second fork server, without which no change is confirmed.
    _advance([pair for pair in pairs if pair.suspect], LOOKS[1], progress)
    while due := [pair for pair in pairs if pair.undecided and time.monotonic() < deadline(pair)]:
        pair = min(due, key=lambda pair: pair.trial.rounds)
        look = next(rounds for rounds in LOOKS if rounds > pair.trial.rounds)
        _advance([pair], look, progress, deadline(pair))


def _advance(
    pairs: Sequence[Pair], rounds: int, progress: Progress, deadline: float = float("inf")
) -> None:
    """Bring each pair up to so many rounds, and judge it.

    The cases take a round each in turn, so that none has all its rounds in one burst of noise.
    """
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
