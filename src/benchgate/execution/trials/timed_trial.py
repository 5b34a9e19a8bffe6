"""A trial whose metrics are noisy: a pilot, and then rounds of samples."""

import abc
import contextlib
from collections import defaultdict

from benchgate.analysis.rounds import summarize
from benchgate.execution.processes.gpu_lock import lock_gpus
from benchgate.execution.trials.schedule import Schedule, whole_rounds
from benchgate.execution.trials.trial import Trial
from benchgate.execution.workspace import logs
from benchgate.harness.workload import Plan
from benchgate.records.comparison import Explanation
from benchgate.records.metric import METRICS, TIME, Metric
from benchgate.records.result import Measurement, Result, Sample, Side


class TimedTrial(Trial):
    """Holds the samples and sums them up. A subclass supplies the processes that take them."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.plans: dict[Side, Plan] = {}
        self.samples: dict[Side, dict[Metric, list[Sample]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self.methods: dict[Side, dict[Metric, str]] = defaultdict(dict)
        self.rounds = 0
        self.interleaved = False
        """Whether the sides' processes are alive together, and take turns within a round."""

    @abc.abstractmethod
    def pilot(self) -> None:
        """Run the case once on each side, and fill ``plans``."""

    @abc.abstractmethod
    def run_round(self, schedule: Schedule, server: int = 0) -> None:
        """Add a round's samples, unless a side fails in it. ``server`` numbers the fork server."""

    def run_alone(self, rounds: int | None = None) -> None:
        """Measure a side with nothing to compare it with, by default for the suite's rounds."""
        while self.sides and self.rounds < (rounds or self._rounds_alone()):
            self.run_round(whole_rounds({side: self.plans[side] for side in self.sides}))

    def gates(self, metric: Metric) -> bool:
        """Return whether the metric's verdict counts towards the exit code."""
        return metric.name in self.supervisor.suite.gated_metrics

    def explain(self, ratio: float) -> Explanation | None:
        """Profile a case that regressed by this ratio. Return None if it cannot be profiled."""
        return None

    def result(self, side: Side) -> Result:
        if error := self.errors.get(side):
            return Result(self.case, error.status, side, error.reason)
        plan = self.plans[side]
        measurements = [
            summarize(metric, self._method(side, metric), samples)
            for metric, samples in self.samples[side].items()
        ]
        for time in [m for m in measurements if m.metric == TIME]:
            measurements += [
                Measurement(
                    METRICS[name], time.method, amount / time.value, time.spread, time.rounds
                )
                for name, amount in plan.rates.items()
            ]
        details = {"warmup_calls": plan.warmup_calls, "warmup_seconds": plan.warmup_seconds}
        details |= plan.details
        warnings = (*plan.warnings, *self.all_warnings(), *self._disturbances(side))
        if logs.was_cut(self.log(side)):
            warnings += ("it printed so much that the middle of its log was cut",)
        return Result(self.case, "ok", side, "", tuple(measurements), warnings, details)

    def _rounds_alone(self) -> int:
        return self.supervisor.suite.rounds

    def _gpus_locked(self) -> contextlib.AbstractContextManager[None]:
        return lock_gpus(self.environments["head"].gpus if self._uses_gpu() else ())

    def _uses_gpu(self) -> bool:
        return self.case.needs_gpu or any(plan.gpu for plan in self.plans.values())

    def _method(self, side: Side, metric: Metric) -> str:
        """Name the method. Interleaved sides share caches and read slower, so that is named too."""
        shared = self.interleaved and metric.unit == TIME.unit
        return self.methods[side][metric] + (", interleaved" if shared else "")

    def _disturbances(self, side: Side) -> list[str]:
        return [
            f"most samples of {metric.name} were disturbed: it waited for a core, or was throttled"
            for metric, samples in self.samples[side].items()
            if 2 * sum(sample.disturbed for sample in samples) > len(samples)
        ]
