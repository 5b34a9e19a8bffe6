"""A trial whose metrics are noisy: a pilot, and then rounds of samples."""

import abc
import contextlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from benchgate.analysis.rounds import summarize
from benchgate.execution.processes.gpu_lock import lock_gpus
from benchgate.execution.trials.call_counts import CallCounts
from benchgate.execution.trials.schedule import Schedule, whole_rounds
from benchgate.execution.trials.trial import Trial
from benchgate.execution.workspace import logs
from benchgate.harness.workload import Plan
from benchgate.records.comparison import Comparison, Explanation
from benchgate.records.metric import (
    BANDWIDTH,
    DEVICE_TIME,
    IN_TURNS,
    METRICS,
    ONCE,
    RECORDED,
    TIME,
    Metric,
)
from benchgate.records.result import Measurement, Result, Sample, Side

_PAST_PEAK = (
    "its bytes_per_second is {:.0%} of what the card's memory can do, so it declares too many "
    "bytes, or they come from a cache"
)


@dataclass(frozen=True)
class FilesUsed:
    run: list[str]
    """The files that had a function called, or that were opened other than by an import."""
    imported: list[str]


class TimedTrial(Trial):
    """Holds the samples and sums them up. A subclass supplies the processes that take them."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.plans: dict[Side, Plan] = {}
        self.samples: dict[Side, dict[Metric, list[Sample]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self.methods: dict[Side, dict[Metric, str]] = defaultdict(dict)
        self.thresholds: dict[str, float | None] = {}
        """For each metric that the benchmark records itself, the threshold that it gave, if any."""
        self.counts = CallCounts()
        self.rounds = 0
        self.interleaved = False
        """Whether the sides' processes are alive together, and take turns or share a core."""
        self.set_up_seconds = 0.0
        """What its latest processes took before they could be sampled."""
        self.allows_long_rounds = True
        """False once a side has failed in a lengthened round, or on a shared core."""
        self.has_side_servers = False
        """Whether some round's sides came from fork servers that had imported their own code."""
        self.doubts: list[str] = []
        """Like ``Plan.doubts``, from comparing the sides."""
        self.advances: str | None = None
        """What makes one call unlike the next, if anything does. Rounds are then longer."""
        self.inputs_are_random = False
        """Whether the sides' inputs differ in size only because they drew other random numbers."""
        self.has_cpu_side = False
        """Whether some side's pilot used no GPU."""
        self.inherited_set_up_imports = False
        """Whether some round's memory leaves out modules that its set-up would have imported."""

    @property
    def timeout(self) -> float:
        return self.case.timeout or self.supervisor.suite.timeout

    @abc.abstractmethod
    def pilot(self) -> None:
        """Run the case once on each side, and fill ``plans``."""

    @abc.abstractmethod
    def run_round(self, schedule: Schedule, server: int = 0) -> None:
        """Add a round's samples. ``server`` numbers the fork server.

        It adds none if a side fails, or if the round shows that the plans must change.
        """

    def seconds_to_start(self, server: int) -> float:
        """Estimate how long a round would have to wait for the fork servers of this number."""
        return 0.0

    def start_apart(self) -> dict[Side, dict[str, float]]:
        """If the sides start at once in rounds, start each alone and return its start-up times."""
        return {}

    def files_used(self) -> list[FilesUsed] | None:
        """Run the case on each side, and return the files that it used, or None if unknown."""
        return None

    def share_imports(self, trials: Sequence["TimedTrial"]) -> None:
        """Let rounds inherit the modules that these trials' pilots imported, if it has a way."""

    def run_alone(self, rounds: int | None = None) -> None:
        """Measure a side with nothing to compare it with, by default for the suite's rounds."""
        while self.sides and self.rounds < (rounds or self._rounds_alone()):
            self.run_round(
                whole_rounds({side: self.plans[side] for side in self.sides}, self.set_up_seconds)
            )

    def work_time(self, side: Side) -> Metric:
        """Return the time that rates and speed-ups follow: the device's own, if it has one."""
        return DEVICE_TIME if DEVICE_TIME in self.methods[side] else TIME

    def gates(self, metric: Metric) -> bool:
        """Return whether the metric's verdict counts towards the exit code."""
        own = (name for plan in self.plans.values() for name in plan.gates)
        return metric.name in (*self.supervisor.suite.gated_metrics, *own)

    def explain(self, grown: Sequence[Comparison]) -> Explanation | None:
        """Find the lines behind these metrics' growth. Return None if it cannot be profiled."""
        return None

    def result(self, side: Side) -> Result:
        if error := self.errors.get(side):
            return Result(self.case, error.status, side, error.reason)
        plan = self.plans[side]
        measurements = [
            summarize(metric, self._method(side, metric), samples)
            for metric, samples in self.samples[side].items()
        ]
        for time in [m for m in measurements if m.metric == self.work_time(side)]:
            measurements += [
                Measurement(
                    METRICS[name], time.method, amount / time.value, time.spread, time.rounds
                )
                for name, amount in plan.rates.items()
            ]
        measurements += self.counts.measurements(side)
        details: dict[str, Any] = {
            "warmup_calls": plan.warmup_calls,
            "warmup_seconds": plan.warmup_seconds,
        }
        details |= plan.details
        warnings = (*plan.doubts, *self.doubts, *plan.warnings, *self.all_warnings())
        warnings += (*self._disturbances(side),)
        rate = next((m.value for m in measurements if m.metric == BANDWIDTH), None)
        if rate and (peak := details.get("peak_bytes_per_second")):
            details["share_of_peak_bandwidth"] = rate / peak
            warnings += (_PAST_PEAK.format(rate / peak),) * (rate > peak)
        if side in self.counts.at_recompile_limit:
            warnings += (str(self.counts.limit_warning()),)
        if skipped := self.counts.skipped(side):
            details["skipped_metrics"] = skipped
            # A comparison says this in each count's own verdict.
            if not self.supervisor.compares:
                warnings += tuple(f"{name} is left out: {why}" for name, why in skipped.items())
        if logs.was_cut(self.log(side)):
            warnings += ("it printed so much that the middle of its log was cut",)
        return Result(self.case, "ok", side, "", tuple(measurements), warnings, details)

    def _rounds_alone(self) -> int:
        return self.supervisor.suite.rounds

    def _gpus_locked(self) -> contextlib.AbstractContextManager[None]:
        """Lock the GPUs that its pilots used, or all of them until that is known."""
        gpus = self.environments["head"].gpus if self.uses_gpu() else ()
        known = self.plans.keys() >= {*self.sides} and not self.case.ranks
        if used := {at for plan in self.plans.values() for at in plan.gpus if known}:
            gpus = tuple(gpu for at, gpu in enumerate(gpus) if at in used)
        return lock_gpus(gpus)

    def uses_gpu(self) -> bool:
        return self.case.needs_gpu or any(plan.gpu for plan in self.plans.values())

    def _method(self, side: Side, metric: Metric) -> str:
        """Name the method. Interleaved sides share caches and read slower, so that is named too."""
        method = self.methods[side][metric]
        sampled = metric.unit == TIME.unit and method not in (ONCE, RECORDED)
        in_turns = self.interleaved and sampled and not self.plans[side].shares_core
        return method + (IN_TURNS if in_turns else "")

    def _disturbances(self, side: Side) -> list[str]:
        return [
            f"most samples of {metric.name} were disturbed, as the machine was busy or throttled; "
            "a quieter one would measure better"
            for metric, samples in self.samples[side].items()
            if 2 * sum(sample.disturbed for sample in samples) > len(samples)
        ]
