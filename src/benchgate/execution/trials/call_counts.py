"""A timed case's exact counts, such as ``operator_calls``, and the verdicts on them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from benchgate.analysis.exact import Ruling, judge_exact
from benchgate.execution.processes.child import CaseError, Child
from benchgate.harness.workload import Plan
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.metric import CALL_COUNTS, Metric
from benchgate.records.reasons import Reason
from benchgate.records.result import Measurement, Sample, Side

PROCESSES = 2
_METHOD = "counted"
_MOST_CALLS, _MOST_UNLIKE_CALLS = 8, 256
_SECONDS = 0.005
_LONG_CALL_SECONDS = 0.01
"""A longer call is counted once a process. The two processes' calls are then the only check."""


class CallCounts:
    """Each side's counts. The pilot and one round take them, so they need no extra process."""

    def __init__(self) -> None:
        self._counts: dict[Side, dict[int, list[dict[str, int]]]] = defaultdict(dict)
        """By side and process, the counts of each call."""
        self._errors: dict[Side, str] = {}
        self.at_recompile_limit: set[Side] = set()

    def take(self, children: Sequence[Child], process: int, plans: Collection[Plan]) -> None:
        """Count a few calls in each child, or more if the pilots saw that they may differ."""
        seconds, calls = max(plan.seconds for plan in plans), 1
        if seconds < _LONG_CALL_SECONDS and not any(plan.once for plan in plans):
            differ = any(plan.habits.get("advances") for plan in plans)
            most = _MOST_UNLIKE_CALLS if differ else _MOST_CALLS
            calls = max(2, min(most, int(_SECONDS / seconds)))
        for child in children:
            child.renew()
            # Each process has its own seed, to show counts that depend on random numbers.
            child.send("count_calls", calls=calls, seed=process)
        for child in children:
            try:
                if counts := child.receive():
                    self._counts[child.side][process] = counts
            except CaseError as error:
                if not error.step:  # The process has died, or hangs.
                    raise
                self._errors[child.side] = Reason.NOT_COUNTED(why=error.reason)
            child.renew()

    def measurements(self, side: Side) -> list[Measurement]:
        """Return the counts that were the same in every call."""
        skipped, processes = self.skipped(side), self._counts[side]
        found = []
        for name, metric in CALL_COUNTS.items() if processes else ():
            if name not in skipped:
                samples = tuple(
                    Sample(n, each[0][name], len(each)) for n, each in processes.items()
                )
                value = samples[0].value
                found.append(Measurement(metric, _METHOD, value, 0.0, len(samples), samples))
        return found

    def skipped(self, side: Side) -> dict[str, str]:
        """Return, by name, why a count has no value: counting failed, or the calls disagreed."""
        if error := self._errors.get(side):
            return dict.fromkeys(CALL_COUNTS, error)
        calls = [call for process in self._counts[side].values() for call in process]
        values = {name: {call[name] for call in calls} for name in CALL_COUNTS}
        return {
            name: Reason.COUNT_VARIES(low=min(found), high=max(found))
            for name, found in values.items()
            if len(found) > 1
        }

    def limit_warning(self) -> str | None:
        sides = " and ".join(sorted(self.at_recompile_limit))
        return Reason.RECOMPILE_LIMIT(sides=sides) if sides else None

    def comparisons(
        self, case: Case, threshold: float, gates: Callable[[Metric], bool]
    ) -> Iterator[Comparison]:
        sides: tuple[Side, ...] = ("base", "head")
        base, head = ({m.metric: m for m in self.measurements(side)} for side in sides)
        for name, metric in CALL_COUNTS.items():
            whys = [f"on {s}, {why}" for s in sides[::-1] if (why := self.skipped(s).get(name))]
            if whys:
                ruling = Ruling("inconclusive", "; ".join(whys))
            elif metric in base and metric in head:
                ruling = judge_exact(base[metric], head[metric], threshold, gates(metric))
                calls = sum(sample.loops for sample in head[metric].samples)
                ruling = replace(ruling, reason=Reason.IN_CALLS(why=ruling.reason, calls=calls))
            else:
                continue
            comparison = Comparison(
                case,
                metric,
                threshold=threshold,
                base=base[metric].value if metric in base else None,
                head=head[metric].value if metric in head else None,
                rounds=PROCESSES,
                gated=gates(metric),
                **vars(ruling),
            )
            if whys and comparison.gated:
                warning = f"{name} is not gated: {ruling.reason}"
                comparison = replace(comparison, gated=False, warnings=(warning,))
            yield comparison
