"""Spending rounds on a comparison: a few on every case, and the rest on the undecided."""

import itertools
import math
import time
from collections.abc import Callable, Mapping, Sequence

from benchgate.analysis.paired import LOOKS
from benchgate.analysis.verdict import FALSE_ALARM_RATE, step_up
from benchgate.execution.trials.pair import Pair
from benchgate.execution.trials.timed_trial import TimedTrial
from benchgate.records.run import Progress, time_left

Limits = Callable[[str], Mapping[str, float]]
"""Gives the worst ratio that is accepted for a case's id, by metric."""

_LEAST_BUDGET_SECONDS = 12.0
_BUDGET_SHARE = 1 / 3
"""The default budget, as a share of the time of the first rounds."""
_DECIDABLE_BUDGETS, _SUSPECT_BUDGETS = 2, 6
_OPTIMISM = 2
"""A case goes on unless it seems to need this many times the budget that is left."""
_CHEAP_LOOK = 0.08
"""So does one whose next look takes under this share of the budget: early forecasts are poor."""
_ADVICE_MARGIN = 1.5
"""The budget that an inconclusive case asks for is this many times the estimate."""


def compare_trials(
    trials: Sequence[TimedTrial],
    progress: Progress,
    budget: float | None,
    error_share: float,
    least_rounds: int,
    limits: Limits = lambda _: {},
) -> list[Pair]:
    """Run the trials until each is decided or the budget, in seconds, is spent.

    ``error_share`` is their part of the run's false-alarm rate.
    """
    pairs = [Pair(trial) for trial in trials]
    first_look = _FirstLook(pairs, max(least_rounds, LOOKS[0]), budget, progress)
    # Go file by file, as a file's cases share the fork servers that have run its imports.
    for _, of_one_file in itertools.groupby(
        pairs, lambda pair: pair.trial.case.header or pair.trial.case.path
    ):
        first_look.run([*of_one_file])

    stretches = budget is None
    if budget is None:
        budget = _default_budget(sum(pair.seconds_spent for pair in pairs))
    started = time.monotonic()
    _spend(pairs, error_share * FALSE_ALARM_RATE, budget, stretches, progress)
    _advise(pairs, max(budget, time.monotonic() - started))
    _narrow_accepted(pairs, limits, budget, progress)
    for pair in pairs:
        pair.confirm_start_up()
    return pairs


class _FirstLook:
    """Pilots each case and runs its first rounds, which no budget limits."""

    def __init__(
        self, pairs: Sequence[Pair], rounds: int, budget: float | None, progress: Progress
    ) -> None:
        self._rounds, self._budget, self._progress = rounds, budget, progress
        self._steps = (1 + rounds) * sum(bool(pair.trial.sides) for pair in pairs)
        self._done, self._started = 0, time.monotonic()

    def run(self, pairs: Sequence[Pair]) -> None:
        trials = [pair.trial for pair in pairs if pair.trial.sides]
        for trial in trials:
            self._report(f"pilot: {trial.case.label}")
            trial.pilot()
        for trial in trials:
            trial.share_imports(trials)
        _advance(pairs, self._rounds, self._report)
        for trial in trials:
            if len(trial.sides) == 1 and not trial.rounds:
                trial.run_alone()

    def _report(self, text: str) -> None:
        if self._done:
            step = (time.monotonic() - self._started) / self._done
            least = step * max(0, self._steps - self._done)
            usual = _default_budget(step * self._steps * self._rounds / (1 + self._rounds))
            budget = usual if self._budget is None else self._budget
            text = f"{time_left(least, least + budget)}; {text}"
        self._progress(text, min(self._done, self._steps), self._steps)
        self._done += 1


def _default_budget(first_rounds_seconds: float) -> float:
    return max(_LEAST_BUDGET_SECONDS, _BUDGET_SHARE * first_rounds_seconds)


def _spend(
    pairs: Sequence[Pair], rate: float, budget: float, stretches: bool, progress: Progress
) -> None:
    """Take undecided cases from look to look, the quickest to decide first.

    A look is begun only if it fits in the budget, and is then finished. A case whose 95% interval
    is past the threshold goes on whatever the budget, if a few more looks are likely to decide it.
    So does an alarm that waits for more fork servers. With ``stretches``, a case gets twice the
    budget if that would decide it. A case that looks changed gets six times the budget, as missing
    a change costs most. It then goes last, or it would use up the others' shorter budget.
    """
    started = time.monotonic()

    def seconds_left(pair: Pair) -> float:
        spent, limit = time.monotonic() - started, budget
        if stretches and pair.suspect:
            limit *= _SUSPECT_BUDGETS
        elif stretches and spent + _seconds_needed(pair) <= _DECIDABLE_BUDGETS * budget:
            limit *= _DECIDABLE_BUDGETS
        return limit - spent

    def is_due(pair: Pair) -> bool:
        left = seconds_left(pair)
        # Give up on a case that the budget is far from deciding, once it cannot be hiding much.
        hopeful = _seconds_needed(pair) <= _OPTIMISM * left
        cheap = pair.seconds_to_next_look() <= _CHEAP_LOOK * budget
        wanted = hopeful or cheap or pair.suspect or pair.may_hide_much
        return pair.clear or (wanted and pair.seconds_to_next_look() <= left)

    def report(text: str) -> None:
        waiting = [pair for pair in compared if pair.undecided]
        needed = sum(map(_seconds_needed, waiting))
        left = min(needed, max(map(seconds_left, waiting), default=0))
        done = len(compared) - len(waiting)
        progress(f"{time_left(max(0, left))}; {text}", done, len(compared))

    compared = [pair for pair in pairs if pair.comparable]
    _judge(compared, compared, rate)
    while due := [pair for pair in compared if pair.undecided and is_due(pair)]:
        pair = min(due, key=lambda pair: (stretches and pair.suspect, _priority(pair)))
        _run_round(pair, report)
        while pair.comparable and pair.trial.rounds not in LOOKS:  # A new method starts from none.
            _run_round(pair, report)
        _judge(compared, [pair], rate)


def _narrow_accepted(
    pairs: Sequence[Pair], limits: Limits, budget: float, progress: Progress
) -> None:
    """Spend the budget once more, on regressions whose interval includes the accepted ratio.

    New rounds may leave one in need of more fork servers, which it gets whatever the budget.
    """
    end = time.monotonic() + budget

    def is_due(pair: Pair) -> bool:
        wanted = pair.comparable and pair.straddles(limits(pair.trial.case.id))
        left = end - time.monotonic()
        if pair.undecided and pair.clear:
            return True
        return wanted and pair.trial.rounds < LOOKS[-1] and pair.seconds_to_next_look() <= left

    while due := [*filter(is_due, pairs)]:
        pair = min(due, key=lambda pair: pair.trial.rounds)
        _advance([pair], pair.next_look, lambda text: progress(text, 0, len(due)))
        pair.look(pair.error_rate)


def _seconds_needed(pair: Pair) -> float:
    return pair.seconds_to_decide() or math.inf


def _priority(pair: Pair) -> tuple[bool, float, int]:
    """Put cases that may have an outlier first, and then those that are quickest to decide."""
    return not pair.may_have_outlier, _seconds_needed(pair), pair.trial.rounds


def _judge(pairs: Sequence[Pair], advanced: Sequence[Pair], rate: float) -> None:
    """Judge the cases that have new rounds, and all of them if that changes their error rate."""
    for pair in advanced:
        pair.look(pair.error_rate or rate / len(pairs))
    error = step_up([pair.least_error for pair in pairs], rate)
    for pair in pairs:
        if pair.error_rate != error:
            pair.look(error)


def _advance(pairs: Sequence[Pair], rounds: int, report: Callable[[str], None]) -> None:
    """Bring each pair up to so many rounds.

    The cases take a round each in turn, so that none has all its rounds in one burst of noise.
    """
    while due := [pair for pair in pairs if pair.comparable and pair.trial.rounds < rounds]:
        for pair in due:
            _run_round(pair, report, len(due))


def _run_round(pair: Pair, report: Callable[[str], None], cases: int = 1) -> None:
    report(f"round {pair.trial.rounds + 1}: {pair.trial.case.label}")
    pair.run_round(cases)


def _advise(pairs: Sequence[Pair], spent: float) -> None:
    """Set each undecided case's ``budget_needed``: enough for it and for those ahead of it."""
    for pair in sorted((pair for pair in pairs if pair.undecided), key=_priority):
        if not pair.long_shot and (seconds := pair.seconds_to_decide()):
            spent += _ADVICE_MARGIN * seconds
            pair.budget_needed = spent
