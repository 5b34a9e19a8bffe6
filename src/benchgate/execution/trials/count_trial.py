"""A trial whose metrics are exact: a case's instruction counts, and the verdicts on them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from benchgate.analysis.exact import judge_exact, moved_functions
from benchgate.analysis.rounds import summarize
from benchgate.execution.processes.child import CaseError
from benchgate.execution.trials.trial import Trial, missing_side_verdict
from benchgate.harness.workload import Count
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison, Explanation
from benchgate.records.metric import ALLOCATOR_INSTRUCTIONS, DEVICE_TIME, INSTRUCTIONS, METRICS
from benchgate.records.reasons import Reason
from benchgate.records.result import Measurement, Result, Sample, Side

_ROUNDS = 2
"""Processes a side. A count should repeat, and the second process shows whether it does."""


@dataclass(eq=False)
class CountTrial(Trial):
    """``counting.run_counts`` starts its processes, and hands their answers to ``add``."""

    timings: Mapping[Side, Result]
    """The results of timing the case, if it is timed as well."""

    def __post_init__(self) -> None:
        super().__post_init__()
        supervisor, case = self.supervisor, self.case
        self.counts: dict[Side, list[dict[str, Count]]] = {side: [] for side in self.environments}
        self.rounds = _ROUNDS if supervisor.compares else min(_ROUNDS, supervisor.suite.rounds)
        self.block_calls: int | None = None
        """The calls to count together, once the processes have been told to agree on that."""
        self.alone = case.needs_gpu
        """Whether nothing else may be counted beside it."""
        self._counters: dict[Side, str] = {}
        for side in self.environments:
            timing = self.timings.get(side)
            if timing and timing.status != "ok":
                self.errors[side] = CaseError(side, timing.status, timing.reason)
            elif reason := _why_uncountable(case, timing):
                self.errors.setdefault(side, CaseError(side, "skipped", reason))

    def add(self, side: Side, answer: dict[str, Any]) -> None:
        counts = {name: Count(**fields) for name, fields in answer["counts"].items()}
        if empty := [n for n in self.case.counted if n not in counts or not counts[n].instructions]:
            self.errors[side] = CaseError(side, "failed", Reason.NOTHING_COUNTED(metric=empty[0]))
            return
        self.counts[side].append(counts)
        self._counters[side], self.files[side] = answer["source"], answer["files"]

    def drop_unusable(self) -> None:
        """Once every process has answered, drop the counts that have to be taken again."""
        if self.fall_back():
            self.counts["base"].clear()
            return
        # All must count blocks of one size, or a cost paid now and then would weigh differently.
        sizes = {side: _block_sizes(rounds) for side, rounds in self.counts.items()}
        if self.block_calls is None and len(chosen := set().union(*sizes.values())) > 1:
            self.block_calls = min(chosen)
            for side, own in sizes.items():
                if own != {self.block_calls}:
                    self.counts[side].clear()

    def result(self, side: Side) -> Result:
        """Return the side's times and counts together."""
        timing, error = self.timings.get(side), self.errors.get(side)
        result = replace(timing or Result(self.case, "ok", side), case=self.case)
        if result.status != "ok":
            return result
        if error and timing and error.status == "skipped":
            warning = f"{' and '.join(self.case.counted)} skipped: {error.reason}"
            skipped = result.details.get("skipped_metrics", {})
            skipped = skipped | dict.fromkeys(self.case.counted, error.reason)
            return replace(
                result,
                warnings=(*result.warnings, warning),
                details=result.details | {"skipped_metrics": skipped},
            )
        if error:
            reason = Reason.WHILE_COUNTING(why=error.reason) if timing else error.reason
            return replace(result, status=error.status, reason=reason)
        details = dict(result.details)
        for name, count in self.counts[side][0].items():
            details |= count.details
            if name == INSTRUCTIONS.name and count.block_calls:
                details["counted_calls"] = count.block_calls
        measurements = (*result.measurements, *self._measurements(side))
        return replace(result, measurements=measurements, details=details)

    def comparisons(self) -> Iterator[Comparison]:
        """Yield a verdict for each count, unless timing the case failed, which has its own."""
        case, suite, threshold = self.case, self.supervisor.suite, self.count_threshold
        if any(timing.status != "ok" for timing in self.timings.values()):
            return
        # Warnings go on the first count's verdict. That of an edit goes on the time's, if timed.
        edits = () if case.timed else self.edit_warnings()
        warnings = {case.counted[0]: (*self.all_warnings(), *edits)}
        if self.errors:
            base_ran = case.timed or bool(self.counts["base"])
            verdict, reason = missing_side_verdict(self.errors, base_ran)
            for name in case.counted:
                yield Comparison(
                    *(case, METRICS[name], verdict, reason, threshold),
                    gated=name in suite.gated_metrics or verdict == "failed",
                    warnings=warnings.get(name, ()),
                )
            return
        before = {measurement.metric: measurement for measurement in self._measurements("base")}
        for head in self._measurements("head"):
            if base := before.get(head.metric):
                gated = head.metric.name in suite.gated_metrics
                yield Comparison(
                    case,
                    head.metric,
                    threshold=threshold,
                    base=base.value,
                    head=head.value,
                    rounds=head.rounds,
                    gated=gated,
                    warnings=warnings.get(head.metric.name, ()),
                    **vars(judge_exact(base, head, threshold, gated)),
                )

    def with_functions(self, explanation: Explanation, metric: str) -> Explanation:
        """Add to an explanation the native functions whose share of a count moved."""
        base, head = (counts[0][metric].functions for counts in self.counts.values())
        if base and head:
            return replace(explanation, functions=moved_functions(base, head))
        note = "Hardware counters know no functions; to list them, set BENCHGATE_COUNTER=callgrind."
        return replace(explanation, note=f"{explanation.note} {note}".strip())

    def _fallback_warning(self, own: Case, error: CaseError) -> str | None:
        # Only if it raised while being counted: an error from timing has had its own fallback.
        return super()._fallback_warning(own, error) if error.step == "count" else None

    def _measurements(self, side: Side) -> list[Measurement]:
        samples = defaultdict(list)
        for number, counts in enumerate(self.counts[side]):
            for name in self.case.counted:
                count, loops = counts[name], counts[name].block_calls or 1
                samples[METRICS[name]].append(Sample(number, count.instructions, loops))
                if name == INSTRUCTIONS.name and count.allocator is not None:
                    samples[ALLOCATOR_INSTRUCTIONS].append(Sample(number, count.allocator, loops))
        return [summarize(metric, self._counters[side], taken) for metric, taken in samples.items()]


def _block_sizes(rounds: list[dict[str, Count]]) -> set[int]:
    return {
        count.block_calls for counts in rounds for count in counts.values() if count.block_calls
    }


def _why_uncountable(case: Case, timing: Result | None) -> str | None:
    if case.threads > 1:
        return Reason.COUNT_OF_THREADS(threads=case.threads)
    if case.ranks:
        return Reason.COUNT_OF_RANKS()
    has_device_time = timing and any(m.metric == DEVICE_TIME for m in timing.measurements)
    if INSTRUCTIONS.name in case.counted and (case.needs_gpu or has_device_time):
        return Reason.COUNT_ON_GPU()
    return None
