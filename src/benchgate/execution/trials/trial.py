"""What has been measured of one case, on one side or on two, whatever runs its rounds."""

import abc
import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from benchgate.analysis.rounds import summarize
from benchgate.execution.processes.child import CaseError
from benchgate.execution.processes.gpu_lock import lock_device
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.schedule import Schedule
from benchgate.execution.workspace import logs
from benchgate.harness.workload import Plan
from benchgate.records.case import Case
from benchgate.records.environment import Environment, Gpu
from benchgate.records.metric import METRICS, TIME, Metric
from benchgate.records.result import Measurement, Result, Sample, Side

_LOCK_SECONDS = 3600


class Trial(abc.ABC):
    profilable = True
    """Whether its rounds are Python processes, which a regression's explanation needs."""

    def __init__(
        self, supervisor: Supervisor, case: Case, environments: Mapping[Side, Environment]
    ) -> None:
        self.case = case
        self.plans: dict[Side, Plan] = {}
        self.errors: dict[Side, CaseError] = {}
        self.files: dict[Side, list[str]] = {}
        """The project's files that each side imported."""
        self.samples: dict[Side, dict[Metric, list[Sample]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self.methods: dict[Side, dict[Metric, str]] = defaultdict(dict)
        self.warnings: list[str] = []
        self.rounds = 0
        self.rounds_alone = supervisor.suite.rounds
        """How many rounds it gets when there is no other side."""
        self.interleaved = False
        self._supervisor = supervisor
        self._environments = environments

    @property
    def sides(self) -> list[Side]:
        """Those that can still be measured."""
        return [side for side in self._environments if side not in self.errors]

    def gates(self, metric: Metric) -> bool:
        return metric.name in self._supervisor.suite.gated_metrics

    @abc.abstractmethod
    def pilot(self, base_case: Case | None = None) -> None:
        """Make the plans. ``base_case`` is this case as base's own suite has it."""

    @abc.abstractmethod
    def run_round(self, schedule: Schedule, parent: int = 0) -> None:
        """Add a round, unless a side fails in it."""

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
        warnings = (*plan.warnings, *self.warnings, *self._disturbances(side))
        if logs.was_cut(self._supervisor.workspace.log(self.case.id, side)):
            warnings += ("it printed so much that the middle of its log was cut",)
        return Result(self.case, "ok", side, "", tuple(measurements), warnings, details)

    def _skip_what_lacks_labels(self) -> None:
        for side, environment in self._environments.items():
            if reason := self.case.lacks(environment.labels):
                self.errors[side] = CaseError(side, "skipped", reason)

    def _gpus_locked(self) -> contextlib.AbstractContextManager[None]:
        return lock_gpus(self._environments["head"].gpus if self._uses_gpu() else ())

    def _uses_gpu(self) -> bool:
        return self.case.needs_gpu or any(plan.gpu for plan in self.plans.values())

    def _method(self, side: Side, metric: Metric) -> str:
        """Sides that share caches read slower than a case alone, so it is another method."""
        shared = self.interleaved and metric.unit == TIME.unit
        return self.methods[side][metric] + (", interleaved" if shared else "")

    def _disturbances(self, side: Side) -> list[str]:
        return [
            f"most samples of {metric.name} were disturbed: it waited for a core, or was throttled"
            for metric, samples in self.samples[side].items()
            if 2 * sum(sample.disturbed for sample in samples) > len(samples)
        ]


@contextlib.contextmanager
def lock_gpus(gpus: Sequence[Gpu]) -> Iterator[None]:
    """In one order, or two runs could each wait for the other."""
    with contextlib.ExitStack() as stack:
        for _, gpu in sorted({gpu.uuid or gpu.vendor: gpu for gpu in gpus}.items()):
            stack.enter_context(lock_device(gpu, _LOCK_SECONDS))
        yield
