"""One case's instruction counts, on one side or on two."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from benchgate.analysis.rounds import summarize
from benchgate.execution.processes.child import CaseError
from benchgate.harness.workload import Count
from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.metric import ALLOCATOR_INSTRUCTIONS, DEVICE_TIME, INSTRUCTIONS, METRICS
from benchgate.records.result import Measurement, Result, Sample, Side

ROUNDS = 2
"""A count repeats, so the second process only shows whether this one does."""


class CountTrial:
    def __init__(
        self,
        case: Case,
        environments: Mapping[Side, Environment],
        timings: Mapping[Side, Result],
        base_case: Case | None = None,
    ) -> None:
        """``timings`` is empty for a case that is not timed. ``base_case`` is base's own."""
        self.case = case
        self.cases = dict.fromkeys(environments, case)
        self.counts: dict[Side, list[dict[str, Count]]] = {side: [] for side in environments}
        self.sources: dict[Side, str] = {}
        self.files: dict[Side, list[str]] = {}
        """The project's files that each side imported."""
        self.errors: dict[Side, CaseError] = {}
        self.warnings: list[str] = []
        self.block_calls: int | None = None
        self.alone = case.needs_gpu
        """Whether nothing else may be counted beside it."""
        self.timings = timings
        self._base_case = base_case if base_case and base_case.source == case.source else None
        for side, environment in environments.items():
            timing = timings.get(side)
            if timing and timing.status != "ok":
                self.errors[side] = CaseError(side, timing.status, timing.reason)
            elif reason := _obstacle(case, environment, timing):
                self.errors[side] = CaseError(side, "skipped", reason)

    def add(self, side: Side, answer: dict[str, Any]) -> None:
        counts = {name: Count(**fields) for name, fields in answer["counts"].items()}
        if empty := [n for n in self.case.counted if n not in counts or not counts[n].instructions]:
            self.errors[side] = CaseError(side, "failed", f"nothing was counted for {empty[0]}")
            return
        self.counts[side].append(counts)
        self.sources[side], self.files[side] = answer["source"], answer["files"]

    def revise(self) -> None:
        """Once every process has answered, drop what has to be counted again."""
        base = self.errors.get("base")
        raised = base and base.step == "count" and base.may_be_incompatible
        if base and raised and self._base_case and "head" not in self.errors:
            # One import that base lacks must not turn every case of a file into a new one.
            self.cases["base"], self._base_case = self._base_case.counting(self.case.counted), None
            self.warnings.append(f"base ran its own benchmark file, as head's gave {base.reason}")
            self.counts["base"].clear()
            del self.errors["base"]
            return
        # A cost paid now and then would weigh differently in blocks of two sizes.
        sizes = {side: _block_sizes(rounds) for side, rounds in self.counts.items()}
        if self.block_calls is None and len(chosen := set().union(*sizes.values())) > 1:
            self.block_calls = min(chosen)
            for side, own in sizes.items():
                if own != {self.block_calls}:
                    self.counts[side].clear()

    def measurements(self, side: Side) -> list[Measurement]:
        if side in self.errors:
            return []
        samples = defaultdict(list)
        for number, counts in enumerate(self.counts[side]):
            for name in self.case.counted:
                count, loops = counts[name], counts[name].block_calls or 1
                samples[METRICS[name]].append(Sample(number, count.instructions, loops))
                if name == INSTRUCTIONS.name and count.allocator is not None:
                    samples[ALLOCATOR_INSTRUCTIONS].append(Sample(number, count.allocator, loops))
        return [summarize(metric, self.sources[side], taken) for metric, taken in samples.items()]

    def result(self, side: Side) -> Result:
        """Give the side's times and counts together."""
        timing, error = self.timings.get(side), self.errors.get(side)
        result = dataclasses.replace(timing or Result(self.case, "ok", side), case=self.case)
        if result.status != "ok":
            return result
        if error and timing and error.status == "skipped":
            warning = f"{' and '.join(self.case.counted)} skipped: {error.reason}"
            skipped = dict.fromkeys(self.case.counted, error.reason)
            return dataclasses.replace(
                result,
                warnings=(*result.warnings, warning),
                details=result.details | {"skipped_metrics": skipped},
            )
        if error:
            reason = f"while counting, {error.reason}" if timing else error.reason
            return dataclasses.replace(result, status=error.status, reason=reason)
        details = dict(result.details)
        for name, count in self.counts[side][0].items():
            details |= count.details
            if name == INSTRUCTIONS.name and count.block_calls:
                details["counted_calls"] = count.block_calls
        measurements = (*result.measurements, *self.measurements(side))
        return dataclasses.replace(result, measurements=measurements, details=details)


def _block_sizes(rounds: list[dict[str, Count]]) -> set[int]:
    return {
        count.block_calls for counts in rounds for count in counts.values() if count.block_calls
    }


def _obstacle(case: Case, environment: Environment, timing: Result | None) -> str | None:
    if lacking := case.lacks(environment.labels):
        return lacking
    if case.threads > 1:
        return f"it has {case.threads} threads, and only the calling thread's work can be counted"
    has_device_time = timing and any(m.metric == DEVICE_TIME for m in timing.measurements)
    if INSTRUCTIONS.name in case.counted and (case.needs_gpu or has_device_time):
        return "it runs on a GPU, whose work is not counted"
    return None
