"""Judging a timed trial of two sides, as its rounds come in."""

import dataclasses
import math
import statistics
from typing import Any

from benchgate.analysis.paired import LOOKS, Decision, RoundRatio, decide, round_ratio, server_for
from benchgate.analysis.rounds import by_round
from benchgate.execution.trials.schedule import slices, whole_rounds
from benchgate.execution.trials.timed_trial import TimedTrial
from benchgate.execution.trials.trial import missing_side_verdict
from benchgate.records.comparison import Comparison
from benchgate.records.metric import METRICS, PEAK_MEMORY, TIME, Metric
from benchgate.records.reasons import Reason
from benchgate.records.result import Sample, Side

_LEAST_MEMORY = 16 << 20
"""Smaller peaks are raised to this before comparing: resident memory moves by whole arenas."""


class Pair:
    def __init__(self, trial: TimedTrial, error_rate: float) -> None:
        self.trial = trial
        self.threshold = trial.case.threshold or trial.supervisor.suite.threshold
        self.error_rate = error_rate
        """This case's share of the run's false-alarm rate."""
        self._decisions: dict[Metric, Decision] = {}

    @property
    def comparable(self) -> bool:
        return len(self.trial.sides) == 2

    @property
    def undecided(self) -> bool:
        return self.trial.rounds < LOOKS[-1] and bool(self._open())

    @property
    def suspect(self) -> bool:
        """Whether a gated metric looks changed, but is not decided yet."""
        return any(decision.suspect for decision in self._open())

    def run_round(self) -> None:
        plans = self.trial.plans
        if self.trial.interleaved:
            schedule = slices(plans["base"], self._expected_ratio())
        else:
            schedule = whole_rounds(plans)
        self.trial.run_round(schedule, server_for(self.trial.rounds))

    def ratios(self, metric: Metric) -> list[RoundRatio]:
        """Return each round's ratio. A throughput's follows from that of the time."""
        if metric.name in (rates := self.trial.plans["head"].rates):
            gain = math.log(rates[metric.name] / self.trial.plans["base"].rates[metric.name])
            return [
                RoundRatio(gain - r.typical, gain - r.overall, r.server) for r in self.ratios(TIME)
            ]
        base, head = self._rounds("base", metric), self._rounds("head", metric)
        return [round_ratio(base[number], head[number], server_for(number)) for number in head]

    def look(self) -> None:
        """Judge each metric on the rounds so far. The gated ones share the case's error rate."""
        if self.comparable:
            metrics = self._metrics()
            share = self.error_rate / max(1, sum(map(self.trial.gates, metrics)))
            self._decisions = {metric: self._decide(metric, share) for metric in metrics}

    def comparisons(self) -> list[Comparison]:
        case, errors = self.trial.case, self.trial.errors
        if errors:
            outcome = missing_side_verdict(errors, "base" in self.trial.plans)
            edits = tuple(self.trial.edit_warnings())
            return [Comparison(case, TIME, *outcome, self.threshold, warnings=edits)]
        values = {
            side: {m.metric: m.value for m in self.trial.result(side).measurements}
            for side in self.trial.sides
        }
        comparisons = []
        main = TIME if TIME in self._decisions else next(iter(self._decisions), None)
        for metric, decision in self._decisions.items():
            comparison = Comparison(
                case,
                metric,
                decision.verdict,
                decision.reason,
                self.threshold,
                base=values["base"].get(metric),
                head=values["head"].get(metric),
                rounds=self.trial.rounds,
                gated=self.trial.gates(metric),
                warnings=self._warnings() if metric == main else (),
            )
            if metric == PEAK_MEMORY and min(v[metric] for v in values.values()) < _LEAST_MEMORY:
                reason = Reason.SMALL_MEMORY(why=decision.reason)
                comparison = dataclasses.replace(comparison, reason=reason)
            elif (comparison.base == 0) != (comparison.head == 0):
                comparison = dataclasses.replace(comparison, reason=Reason.ZERO_ON_ONE_SIDE())
            elif decision.estimate:
                ratio, (low, high) = decision.estimate.ratio, decision.estimate.interval()
                comparison = dataclasses.replace(comparison, ratio=ratio, low=low, high=high)
            comparisons.append(comparison)
        if not any(comparison.gated for comparison in comparisons):
            reason = Reason.NOTHING_GATED(
                metrics=", ".join(self.trial.supervisor.suite.gated_metrics)
            )
            comparisons.append(Comparison(case, TIME, "skipped", reason, self.threshold))
        return comparisons

    def _expected_ratio(self) -> float:
        """Guess how much longer head's call takes, to give the sides slices of equal length."""
        if TIME in self.trial.methods["head"]:
            return math.exp(statistics.median(r.typical for r in self.ratios(TIME)[:3]))
        # Before any round, believe only a large difference, as pilots are not interleaved.
        ratio = self.trial.plans["head"].seconds / self.trial.plans["base"].seconds
        return 1 if 0.5 < ratio < 2 else ratio

    def _open(self) -> list[Decision]:
        """Return the gated decisions that more rounds could settle."""
        return [
            decision
            for metric, decision in self._decisions.items()
            if self.comparable and self.trial.gates(metric)
            if decision.verdict == "inconclusive" and decision.estimate
        ]

    def _metrics(self) -> list[Metric]:
        sampled = {**self.trial.samples["head"], **self.trial.samples["base"]}
        return [*sampled, *(METRICS[name] for name in self.trial.plans["head"].rates)]

    def _decide(self, metric: Metric, error_rate: float) -> Decision:
        base, head = (self.trial.methods[side].get(metric) for side in self.trial.sides)
        if base != head:
            return Decision("inconclusive", Reason.METHODS_DIFFER(base=base, head=head))
        shared = self.trial.supervisor.shares_servers
        return decide(self.ratios(metric), self.threshold, metric.better, error_rate, shared)

    def _rounds(self, side: Side, metric: Metric) -> dict[int, list[Sample]]:
        samples = self.trial.samples[side][metric]
        if metric == PEAK_MEMORY:
            samples = [Sample(sample.round, max(sample.value, _LEAST_MEMORY)) for sample in samples]
        return by_round(samples)

    def _warnings(self) -> tuple[str, ...]:
        base, head = (self.trial.result(side).warnings for side in self.trial.sides)
        warnings = [*dict.fromkeys((*base, *head))]
        if outputs_differ(self.trial.plans["base"].output, self.trial.plans["head"].output):
            warnings.append("the two sides' outputs differ")
        if not self.trial.interleaved and not self.trial.plans["head"].once:
            warnings.append("the sides alternated whole rounds, which is noisier than slices")
        return (*warnings, *self.trial.edit_warnings())


def outputs_differ(base: list[Any] | None, head: list[Any] | None) -> bool:
    """Compare two ``[description, tolerance, numbers]`` lists; the first number sets the scale."""
    if base is None or head is None:
        return False
    if [leaf[0] for leaf in base] != [leaf[0] for leaf in head]:
        return True
    return any(
        abs(first - second) > tolerance * max(ours[0], theirs[0])
        for (_, tolerance, ours), (_, _, theirs) in zip(base, head, strict=True)
        for first, second in zip(ours, theirs, strict=True)
    )
