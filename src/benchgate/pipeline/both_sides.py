"""Timing and counting the cases on base and on head."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchgate.analysis.paired import LOOKS
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.comparing import compare_cases
from benchgate.execution.trials.count_trial import ROUNDS, CountTrial
from benchgate.execution.trials.counting import count_cases
from benchgate.execution.trials.explaining import explain_regression
from benchgate.execution.trials.pair import Pair
from benchgate.pipeline.count_verdicts import count_comparisons, with_functions
from benchgate.pipeline.expanding import Expansion
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison, Explanation
from benchgate.records.environment import Environment
from benchgate.records.metric import DEVICE_TIME, TIME
from benchgate.records.result import Result, Side
from benchgate.records.run import Progress


@dataclass(frozen=True)
class BothSides:
    """A case has a pair if it is timed, and a tally if it is counted. Both are by its id."""

    supervisor: Supervisor
    pairs: dict[str, Pair]
    tallies: dict[str, CountTrial]

    def result(self, case: Case, side: Side) -> Result:
        return (self.tallies.get(case.id) or self.pairs[case.id].trial).result(side)

    def files(self, side: Side) -> set[str]:
        """Give the project's files that the side imported."""
        used = [pair.trial.files for pair in self.pairs.values()]
        used += [tally.files for tally in self.tallies.values()]
        return {file for files in used for file in files.get(side, ())}

    def comparisons(self) -> list[Comparison]:
        """Give the verdicts on times, and then those on counts."""
        counts = [c for t in self.tallies.values() for c in count_comparisons(self.supervisor, t)]
        gated = {comparison.case.id for comparison in counts if comparison.gated}
        # A pair with no errors skips only to say that it has nothing gated, but it sees no counts.
        return [
            comparison
            for case_id, pair in self.pairs.items()
            for comparison in pair.comparisons()
            if pair.trial.errors or comparison.verdict != "skipped" or case_id not in gated
        ] + counts

    def explain(self, comparisons: Sequence[Comparison]) -> tuple[Explanation, ...]:
        regressed = [comparison for comparison in comparisons if comparison.verdict == "regressed"]
        slower = {c.case.id: c.ratio for c in regressed if c.metric in (TIME, DEVICE_TIME)}
        found = {
            case_id: explain_regression(self.pairs[case_id].trial, ratio)
            for case_id, ratio in slower.items()
            if ratio and self.pairs[case_id].trial.profilable
        }
        grown = {c.case.id: c.metric.name for c in regressed if c.metric.name in c.case.counted}
        for case_id, metric in grown.items():
            explanation = found.get(case_id, Explanation(case_id))
            found[case_id] = with_functions(explanation, self.tallies[case_id], metric)
        return tuple(found.values())


def measure_both_sides(
    supervisor: Supervisor,
    environments: Mapping[Side, Environment],
    expansion: Expansion,
    progress: Progress,
    least_rounds: int = LOOKS[0],
) -> BothSides:
    timed, known = [case for case in expansion.cases if case.timed], expansion.base_cases or {}
    compared = compare_cases(
        supervisor, timed, environments, progress, known, least_rounds, expansion.error_share
    )
    pairs = {pair.trial.case.id: pair for pair in compared}
    tallies = []
    for case in expansion.cases:
        if case.counted:
            pair = pairs.get(case.id)
            timings = {side: pair.trial.result(side) for side in environments} if pair else {}
            tallies.append(CountTrial(case, environments, timings, known.get(case.id)))
    counted = list(count_cases(supervisor, tallies, environments, ROUNDS, progress))
    if any(pair.trial.errors for pair in compared) or any(tally.errors for tally in counted):
        supervisor.workspace.require_room()
    return BothSides(supervisor, pairs, {tally.case.id: tally for tally in counted})
