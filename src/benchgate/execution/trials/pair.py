"""Judging a timed trial of two sides, as its rounds come in."""

import dataclasses
import math
import statistics
import time
from collections import Counter
from collections.abc import Mapping
from typing import cast

from benchgate.analysis import paired
from benchgate.analysis.paired import LOOKS, Decision, RoundRatio, decide, group_for, round_ratio
from benchgate.analysis.rounds import by_round, is_one_tick
from benchgate.execution.trials.schedule import Costs, slices, whole_rounds
from benchgate.execution.trials.timed_trial import TimedTrial
from benchgate.execution.trials.trial import missing_side_verdict
from benchgate.harness.workload import Plan
from benchgate.records.comparison import Comparison, Verdict
from benchgate.records.metric import IMPORT_TIME, METRICS, ONCE, PEAK_MEMORY, START_UP, TIME, Metric
from benchgate.records.reasons import Reason
from benchgate.records.result import Side

_SIDES: tuple[Side, ...] = ("base", "head")
_ALARMS = ("regressed", "improved")
_FAR_PAST, _WILD = 2.5, 5
"""Changes, in multiples of the threshold."""
_QUICK_SERVER_SECONDS = 0.5
"""Side servers that start this quickly are worth it for any round."""
_SERVER_SECONDS_A_CASE = 0.03
"""So are those that take no more than this for each case that is about to use them."""
_START_UP_THRESHOLD = 0.2
"""A start is timed once a process, and an import once a fork server, so both are noisy."""
_IMPORT_BIAS = 0.1
"""The standard deviation of the ratio between two side servers' imports. Their rounds repeat it."""
_RESOLUTION = {PEAK_MEMORY: (2 << 20, "2 MiB"), **dict.fromkeys(START_UP, (0.05, "50 ms"))}
"""Differences that are too small to mean anything. Resident memory moves by whole arenas."""


class Pair:
    """A trial's two sides: it runs their rounds, and holds the latest decision on each metric."""

    def __init__(self, trial: TimedTrial) -> None:
        self.trial = trial
        self.threshold = trial.case.threshold or trial.supervisor.suite.threshold
        self.error_rate = 0.0
        """This case's share of the run's false-alarm rate, at its latest look."""
        self.least_error = math.inf
        """The least such share at which a gated metric would raise an alarm."""
        self.budget_needed: float | None = None
        self._decisions: dict[Metric, Decision] = {}
        self._gated: list[Decision] = []
        self._round_seconds: list[float] = []
        self._servers: dict[int, int] = {}
        """By round, the number of its fork server."""
        self._ratios: dict[tuple[Metric, int], RoundRatio] = {}

    @property
    def comparable(self) -> bool:
        return len(self.trial.sides) == 2

    @property
    def undecided(self) -> bool:
        return self.trial.rounds < LOOKS[-1] and bool(self._open())

    @property
    def suspect(self) -> bool:
        """Whether a gated metric looks changed, but is not decided yet.

        That includes an interval of 1.01 to 1.028, though its middle is short of the threshold.
        """
        intervals = (each.estimate.interval() for each in self._open() if each.estimate)
        moved = any(not low <= 1 <= high for low, high in intervals)
        return moved or any(decision.suspect for decision in self._open())

    @property
    def clear(self) -> bool:
        """Whether such a metric is plainly past the threshold, or lacks only more fork servers."""
        return any(decision.clear for decision in self._open())

    @property
    def long_shot(self) -> bool:
        """Whether even the last look would decide it only with luck."""
        return any(decision.long_shot for decision in self._open())

    @property
    def server_bias(self) -> float:
        apart = self.trial.has_side_servers or not self.trial.supervisor.shares_servers
        return paired.SERVER_BIAS if apart else 0.0

    @property
    def next_look(self) -> int:
        return next(rounds for rounds in LOOKS if rounds > self.trial.rounds)

    @property
    def may_hide_much(self) -> bool:
        """Whether an open interval still allows a change far past the threshold."""
        return self._allows(_FAR_PAST * self.threshold)

    @property
    def may_have_outlier(self) -> bool:
        """Whether an open interval is very wide, with too few rounds to leave a bad one out."""
        return self.trial.rounds < paired.ROUNDS_PER_TRIM and self._allows(_WILD * self.threshold)

    @property
    def seconds_spent(self) -> float:
        """Its rounds times their median time, which leaves out each fork server's first costs."""
        return self.trial.rounds * statistics.median_low(self._round_seconds or [0.0])

    def straddles(self, limits: Mapping[str, float]) -> bool:
        """Return whether a regression's interval holds the ratio given for its metric."""
        return any(
            low < limits.get(metric.name, math.nan) < high
            for metric, found in self._decisions.items()
            if found.verdict == "regressed" and found.estimate
            for low, high in [found.estimate.interval()]
        )

    def seconds_to_next_look(self) -> float:
        return self._seconds_to(self.next_look)

    def seconds_to_decide(self) -> float | None:
        """Estimate the time that more rounds would need, or return None if no look would do."""
        needed = [decision.rounds_needed for decision in self._open()]
        return self._seconds_to(max(needed)) if all(needed) and needed else None

    def run_round(self, cases: int = 1) -> None:
        """Run a round. ``cases`` says how many are running theirs now, from the same servers."""
        trial = self.trial
        if not trial.rounds:  # It may have dropped its rounds, for another method.
            self._ratios.clear()
        self._servers[trial.rounds] = server = self._next_server(cases)
        if trial.interleaved:
            ratios = self.ratios(TIME) if TIME in trial.methods["head"] else []
            noise = paired.noise_of(ratios)
            costs = Costs(
                trial.set_up_seconds, trial.timeout / 4, noise, self.threshold, bool(trial.advances)
            )
            ratio = self._expected_ratio(ratios)
            schedule = slices(self._base_plan(), ratio, costs if trial.allows_long_rounds else None)
        else:
            schedule = whole_rounds(trial.plans, trial.set_up_seconds)
        started, waited = time.monotonic(), trial.supervisor.side_servers.seconds_waited
        trial.run_round(schedule, server)
        waited = trial.supervisor.side_servers.seconds_waited - waited
        self._round_seconds.append(time.monotonic() - started - waited)

    def ratios(self, metric: Metric) -> list[RoundRatio]:
        """Return each round's ratio. A throughput's follows from that of the time."""
        if metric.name in (rates := self.trial.plans["head"].rates):
            gain = math.log(rates[metric.name] / self.trial.plans["base"].rates[metric.name])
            times = self.ratios(self.trial.work_time("head"))
            return [RoundRatio(gain - r.typical, gain - r.overall, r.server) for r in times]
        base, head = (by_round(self.trial.samples[side][metric]) for side in _SIDES)
        for n in head.keys() & base.keys():
            if (metric, n) not in self._ratios:
                self._ratios[metric, n] = round_ratio(base[n], head[n], self._servers[n])
        return [self._ratios[metric, n] for n in head if n in base]

    def look(self, error_rate: float) -> None:
        """Judge each metric on the rounds so far. The gated ones share the case's error rate."""
        self.error_rate, self.least_error = error_rate, math.inf
        if self.comparable:
            metrics = self._metrics()
            gated = [*filter(self.trial.gates, metrics)]
            share = error_rate / max(1, len(gated))
            self._decisions = {metric: self._decide(metric, share) for metric in metrics}
            self._gated = [self._decisions[metric] for metric in gated]
            errors = (len(gated) * decision.least_error for decision in self._gated)
            self.least_error = min(errors, default=math.inf)

    def confirm_start_up(self) -> None:
        """Withdraw an alarm on set-up or the first call, unless the sides differ when apart too.

        Sides that start at once may queue for a lock, and the same one may lose every time.
        """
        alarms = {
            metric: found
            for metric, found in self._decisions.items()
            if found.verdict in _ALARMS and self._is_start_up(metric) and metric != IMPORT_TIME
        }
        if not alarms or not self.comparable or not (apart := self.trial.start_apart()):
            return
        for metric, found in alarms.items():
            ratio = apart["head"][metric.name] / apart["base"][metric.name]
            step = ratio if found.verdict == "regressed" else 1 / ratio
            if step < 1 + self._threshold(metric) / 2:
                reason = Reason.STARTED_AT_ONCE(change=ratio - 1)
                self._decisions[metric] = Decision("inconclusive", reason, found.estimate)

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
                *self._doubted(metric, decision.verdict, self._reason(metric, decision)),
                self._threshold(metric),
                base=values["base"].get(metric),
                head=values["head"].get(metric),
                rounds=self.trial.rounds,
                gated=self.trial.gates(metric),
                warnings=self._warnings(decision.verdict) if metric == main else (),
            )
            if decision.estimate and (comparison.base == 0) != (comparison.head == 0):
                comparison = dataclasses.replace(comparison, reason=Reason.ZERO_ON_ONE_SIDE())
            elif decision.estimate:
                ratio, (low, high) = decision.estimate.ratio, decision.estimate.interval()
                comparison = dataclasses.replace(comparison, ratio=ratio, low=low, high=high)
            if (limit := self.trial.counts.limit_warning()) and metric == main:
                reason = f"{comparison.reason}; {limit}"
                comparison = dataclasses.replace(comparison, reason=reason)
            comparisons.append(comparison)
        trial = self.trial
        for each in trial.counts.comparisons(case, trial.count_threshold, trial.gates):
            verdict, reason = self._doubted(each.metric, each.verdict, each.reason)
            comparisons.append(dataclasses.replace(each, verdict=verdict, reason=reason))
        if not any(comparison.gated for comparison in comparisons):
            reason = Reason.NOTHING_GATED(
                metrics=", ".join(self.trial.supervisor.suite.gated_metrics)
            )
            comparisons.append(Comparison(case, TIME, "skipped", reason, self.threshold))
        return comparisons

    def _reason(self, metric: Metric, decision: Decision) -> str:
        """Return a decision's reason, with advice on the budget if it is a gated one left open."""
        if not self.trial.gates(metric) or decision not in self._open():
            return decision.reason
        if self.budget_needed:
            seconds = 10 * math.ceil(self.budget_needed / 10)
            return Reason.BUDGET_NEEDED(why=decision.reason, seconds=seconds)
        return Reason.NO_BUDGET_ENOUGH(why=decision.reason)

    def _doubted(self, metric: Metric, verdict: Verdict, reason: str) -> tuple[Verdict, str]:
        """Return a verdict and its reason, or "inconclusive" if the pilots cast doubt on it."""
        base, head = self.trial.plans["base"], self.trial.plans["head"]
        if self._is_start_up(metric) or metric.name in self.trial.thresholds:
            return verdict, reason
        if self.trial.inputs_are_random:
            return "inconclusive", Reason.RANDOM_INPUTS()
        if metric == PEAK_MEMORY:
            doubts = [Reason.KEEPS_MORE()] * (head.kept_bytes > 1.5 * base.kept_bytes)
        else:
            doubts = [*head.doubts, *base.doubts, *self.trial.doubts]
        if doubts and verdict in ("unchanged", "inconclusive"):
            return "inconclusive", doubts[0]
        return verdict, reason

    def _threshold(self, metric: Metric) -> float:
        if own := self.trial.thresholds.get(metric.name):
            # Both sides run head's benchmark, so an edit to it must not loosen the gate.
            return min(own, self.threshold) if self.trial.edit_warnings() else own
        return max(self.threshold, _START_UP_THRESHOLD * self._is_start_up(metric))

    def _is_start_up(self, metric: Metric) -> bool:
        return self.trial.methods["head"].get(metric) == ONCE

    def _next_server(self, cases: int) -> int:
        """Return the number of the least used fork server.

        A new one is started only if that is quick, or if a decision needs it.
        """
        trial = self.trial
        group, *others = range(group_for(trial.rounds), self._most_servers(), 2)
        if not self._wants_servers():
            quick = max(_QUICK_SERVER_SECONDS, cases * _SERVER_SECONDS_A_CASE)
            others = [n for n in others if trial.seconds_to_start(n) < quick]
        uses = Counter(self._servers[number] for number in range(trial.rounds))
        # Have each server meet both orders of the sides, or the order would pass for its bias.
        alike = Counter(self._servers[n] for n in range(trial.rounds % 2, trial.rounds, 2))
        return min([group, *others], key=lambda n: (uses[n], alike[n], trial.seconds_to_start(n)))

    def _most_servers(self) -> int:
        if not self.trial.supervisor.shares_servers:
            return paired.SERVERS_FOR_ALARM  # No more, as each holds its own copy of torch.
        return paired.MOST_SERVERS if self.trial.has_side_servers else 2

    def _wants_servers(self) -> bool:
        return any(decision.wants_servers for decision in self._open())

    def _seconds_to(self, rounds: int) -> float:
        more = rounds - self.trial.rounds
        numbers = range(self._most_servers() if self._wants_servers() else 0)
        starts = sorted(map(self.trial.seconds_to_start, numbers), reverse=True)[:more]
        return more * statistics.median(self._round_seconds[-3:]) + sum(starts)

    def _base_plan(self) -> Plan:
        """Return base's plan, with its rounds' time if a busy machine slowed the pilot much.

        The pilot's time would then give every round too few turns.
        """
        plan, samples = self.trial.plans["base"], self.trial.samples["base"].get(TIME)
        seconds = statistics.median(sample.value for sample in samples) if samples else 0
        if plan.prepared or not 0 < seconds < plan.seconds / 2:
            return plan
        return dataclasses.replace(plan, seconds=seconds)

    def _expected_ratio(self, ratios: list[RoundRatio]) -> float:
        """Guess how much longer head's call takes, to give the sides slices of equal length."""
        if ratios:
            return math.exp(statistics.median(r.typical for r in ratios[:3]))
        # Before any round, believe only a large difference, as pilots are not interleaved.
        ratio = self.trial.plans["head"].seconds / self.trial.plans["base"].seconds
        return 1 if 0.5 < ratio < 2 else ratio

    def _open(self) -> list[Decision]:
        """Return the gated decisions that more rounds could settle."""
        gated = self._gated if self.comparable else []
        return [each for each in gated if each.verdict == "inconclusive" and each.estimate]

    def _allows(self, change: float) -> bool:
        bounds = (b for d in self._open() if d.estimate for b in d.estimate.interval())
        return any(abs(bound - 1) > change for bound in bounds)

    def _metrics(self) -> list[Metric]:
        sampled = {**self.trial.samples["head"], **self.trial.samples["base"]}
        return [*sampled, *(METRICS[name] for name in self.trial.plans["head"].rates)]

    def _decide(self, metric: Metric, error_rate: float) -> Decision:
        base, head = (self.trial.methods[side].get(metric) for side in self.trial.sides)
        if base != head:
            return Decision("inconclusive", Reason.METHODS_DIFFER(base=base, head=head))
        inherited = metric == IMPORT_TIME and self.trial.has_side_servers
        bias, ratios = _IMPORT_BIAS if inherited else self.server_bias, self.ratios(metric)
        # No server is started for an ungated metric, so only time, which is known to need more,
        # waits for them.
        servers = self._most_servers() if self.trial.gates(metric) or metric == TIME else 2
        found = self._too_small(metric) or decide(
            ratios, self._threshold(metric), metric.better, error_rate, bias, servers
        )
        if found.verdict in _ALARMS and metric.unit == TIME.unit:
            if is_one_tick(*self._values(metric)):
                return Decision("inconclusive", Reason.ONE_TICK())
            if all(len({*values}) == 1 for values in self._values(metric)):
                return dataclasses.replace(found, reason=Reason.COARSE_CLOCK(why=found.reason))
        ungated_memory = metric == PEAK_MEMORY and not self.trial.gates(metric)
        if found.verdict == "inconclusive" and (self._is_start_up(metric) or ungated_memory):
            return self._beyond_overlap(metric, found)
        partial = metric == PEAK_MEMORY and self.trial.inherited_set_up_imports
        if partial and found.verdict == "unchanged":
            return Decision("inconclusive", Reason.IMPORTS_NOT_COUNTED(), found.estimate)
        return found

    def _too_small(self, metric: Metric) -> Decision | None:
        """Decide a metric whose values are small, if they differ by less than can be resolved."""
        if metric != PEAK_MEMORY and not self._is_start_up(metric):
            return None
        least, text = _RESOLUTION[metric]
        base, head = map(statistics.median, self._values(metric))
        if abs(head - base) < least and base * self._threshold(metric) < least:
            return Decision("unchanged", Reason.UNRESOLVED(least=text))
        return None

    def _beyond_overlap(self, metric: Metric, undecided: Decision) -> Decision:
        """Decide a metric that gets no extra rounds, if the sides' samples are far apart."""
        base, head = self._values(metric)
        factor = 1 + 2 * max(self._threshold(metric), _START_UP_THRESHOLD)
        least = _RESOLUTION[metric][0]
        for verdict, lower, higher in (("regressed", base, head), ("improved", head, base)):
            if len(base) >= LOOKS[0] and min(higher) > max(factor * max(lower), max(lower) + least):
                return Decision(cast(Verdict, verdict), Reason.NO_OVERLAP(), undecided.estimate)
        return undecided

    def _values(self, metric: Metric) -> list[list[float]]:
        return [[sample.value for sample in self.trial.samples[side][metric]] for side in _SIDES]

    def _warnings(self, verdict: Verdict) -> tuple[str, ...]:
        base, head = (self.trial.result(side).warnings for side in self.trial.sides)
        warnings = [*dict.fromkeys((*base, *head))]
        if not self.trial.interleaved and not self.trial.plans["head"].once:
            warnings.append("the sides alternated whole rounds, which is noisier than slices")
        if self.trial.advances and verdict == "unchanged":
            rounds = by_round(self.trial.samples["head"][TIME]).values()
            calls = min(sum(sample.loops for sample in samples) for samples in rounds)
            warnings.append(
                f"it keeps {self.trial.advances}, so its calls may differ; a round timed "
                f"{calls:,}, and missed any rarer or later cost; have one call do a whole period"
            )
        return (*warnings, *self.trial.edit_warnings())
