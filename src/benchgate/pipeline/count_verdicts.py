"""What the two sides' instruction counts show."""

import dataclasses
from collections.abc import Iterator

from benchgate.analysis.exact import judge_exact, moved_functions
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.count_trial import CountTrial
from benchgate.execution.trials.missing_side import missing_side_verdict
from benchgate.records.comparison import Comparison, Explanation
from benchgate.records.metric import METRICS


def count_comparisons(supervisor: Supervisor, tally: CountTrial) -> Iterator[Comparison]:
    case, suite = tally.case, supervisor.suite
    threshold = case.threshold or supervisor.workspace.job.threshold or suite.count_threshold
    if any(timing.status != "ok" for timing in tally.timings.values()):
        return  # The verdict on its time says so.
    if tally.errors:
        verdict, reason = missing_side_verdict(
            tally.errors, case.timed or bool(tally.counts["base"])
        )
        for name in case.counted:
            gated = name in suite.gated_metrics or verdict == "failed"
            yield Comparison(case, METRICS[name], verdict, reason, threshold, gated=gated)
        return
    before = {measurement.metric: measurement for measurement in tally.measurements("base")}
    for head in tally.measurements("head"):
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
                warnings=tuple(tally.warnings) if head.metric.name == case.counted[0] else (),
                **vars(judge_exact(base, head, threshold, gated)),
            )


def with_functions(explanation: Explanation, tally: CountTrial, metric: str) -> Explanation:
    """Add the functions behind a regressed count."""
    base, head = (counts[0][metric].functions for counts in tally.counts.values())
    if base and head:
        return dataclasses.replace(explanation, functions=moved_functions(base, head))
    note = "Hardware counters know no functions; to list them, set BENCHGATE_COUNTER=callgrind."
    return dataclasses.replace(explanation, note=f"{explanation.note} {note}".strip())
