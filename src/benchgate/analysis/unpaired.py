"""Verdicts on two sides that were measured apart: Welch's test on the logarithms of rounds."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from benchgate.analysis.exact import judge_exact
from benchgate.analysis.rounds import is_one_tick, round_values
from benchgate.analysis.verdict import FALSE_ALARM_RATE, Estimate, judge, least_error, step_up
from benchgate.errors import InputError
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison, Verdict
from benchgate.records.environment import Environment
from benchgate.records.metric import GATED_BY_DEFAULT, TIME, Metric
from benchgate.records.reasons import Reason
from benchgate.records.result import Measurement, Result
from benchgate.records.run import Shard

BETWEEN_RUNS = 0.05
"""The assumed standard deviation of the machine's speed from one stored run to another.

A run's own rounds cannot show it, as they share a fork server and the same few seconds.
"""

_Row = tuple[Comparison, Estimate | None]
"""A comparison, and the estimate that is still to be judged, if it has one."""

_ROUNDS_FOR_WELCH = 5
_NOISY_THRESHOLD = 0.02
_EXACT_THRESHOLD = 0.005
_NOT_INTERLEAVED = (
    "the sides were not interleaved, so a machine that drifted between them looks like a change "
    "in the code; confirm with `benchgate pr`"
)


@dataclass(frozen=True)
class _Pair:
    case: Case
    base: Result | None
    head: Result | None
    environments: tuple[Environment | None, Environment | None]


def compare_unpaired(
    base: Sequence[Shard],
    head: Sequence[Shard],
    *,
    threshold: float | None = None,
    between_runs: float = 0.0,
    force: bool = False,
) -> tuple[list[Comparison], list[str]]:
    """Compare two runs' own results, and return the verdicts and the warnings.

    ``threshold`` is for cases without their own. ``between_runs`` is zero where every round is an
    interpreter of its own, else ``BETWEEN_RUNS``.
    """
    pairs = _pairs(base, head)
    differences = list(dict.fromkeys(text for pair in pairs for text in _differences(pair)))
    if differences and not force:
        more = f"; and {len(differences) - 3} more" if len(differences) > 3 else ""
        raise InputError(
            f"the sides cannot be compared: {'; '.join(differences[:3])}{more}. "
            "Measure both in one way on one machine, or pass --force"
        )
    rows = [row for pair in pairs for row in _compare(pair, threshold, between_runs)]
    error = step_up(
        [least_error(found, row.threshold) for row, found in rows if found], FALSE_ALARM_RATE
    )
    comparisons = [_judged(row, found, error) if found else row for row, found in rows]
    warnings = [_NOT_INTERLEAVED, *(f"compared by force: {text}" for text in differences)]
    if not all(e and e.host.cpu for p in pairs if _matched(p) for e in p.environments):
        warnings.append("a side does not name its CPU, so the hardware may differ")
    return comparisons, warnings


def have_a_case_in_common(base: Sequence[Shard], head: Sequence[Shard]) -> bool:
    return any(pair.base and pair.head for pair in _pairs(base, head))


def _pairs(base: Sequence[Shard], head: Sequence[Shard]) -> list[_Pair]:
    # Pair by target only where a side has several, so that a local run pairs with an agent's.
    by_target = any(len({shard.attempt.target for shard in side}) > 1 for side in (base, head))
    renamed = _same_problems(base, head)
    before, after = (
        {
            (
                shard.attempt.target if by_target else None,
                names.get(result.case.id, result.case.id),
            ): (
                result,
                shard.environments.get("head"),
            )
            for shard in side
            for result in shard.results
            if result.side == "head"
        }
        for side, names in ((base, renamed), (head, {}))
    )
    pairs = []
    for key, (result, _) in (before | after).items():
        case, target = result.case, key[0]
        if target is not None:
            case = replace(case, id=f"{case.id}@{target}", params=case.params | {"@": target})
        old, new = before.get(key, (None, None)), after.get(key, (None, None))
        pairs.append(_Pair(case, old[0], new[0], (old[1], new[1])))
    return pairs


def _same_problems(base: Sequence[Shard], head: Sequence[Shard]) -> dict[str, str]:
    """Map base's ids to head's, for cases whose ids differ but whose ``invariant`` is the same."""
    old, new = (
        {r.case.id: r.details.get("invariant") for shard in side for r in shard.results}
        for side in (base, head)
    )
    arrived = {invariant: id_ for id_, invariant in new.items() if invariant and id_ not in old}
    return {
        id_: arrived.pop(invariant)
        for id_, invariant in old.items()
        if id_ not in new and invariant in arrived
    }


def _measured(result: Result | None) -> dict[str, Measurement]:
    return {m.metric.name: m for m in result.measurements} if result else {}


def _matched(pair: _Pair) -> list[tuple[Measurement, Measurement]]:
    base, head = _measured(pair.base), _measured(pair.head)
    return [(base[name], head[name]) for name in head if name in base]


def _differences(pair: _Pair) -> Iterator[str]:
    """Describe each difference of hardware, method or metrics that makes a comparison unfair."""
    base, head = pair.environments
    if base and head and base.fingerprint != head.fingerprint:
        yield f"the hardware differs (base: {_hardware(base)}; head: {_hardware(head)})"
    matched = _matched(pair)
    for old, new in matched:
        if old.method != new.method:
            methods = f"base: {old.method}; head: {new.method}"
            yield f"the method of {new.metric.name} differs ({methods})"
        if old.metric != new.metric:
            yield f"the unit or direction of {new.metric.name} differs"
    if not matched and _measured(pair.base) and _measured(pair.head):
        names = (", ".join(_measured(side)) for side in (pair.base, pair.head))
        yield "the metrics differ (base: {}; head: {})".format(*names)


def _hardware(environment: Environment) -> str:
    host = environment.host
    facts = [host.cpu or "an unnamed CPU"]
    if host.logical_cores:
        facts.append(f"{host.logical_cores} cores")
    if host.memory_bytes:
        facts.append(f"{host.memory_bytes / 2**30:.0f} GiB")
    facts += [gpu.model for gpu in environment.gpus]
    # Add the fingerprint: it covers more than these facts, and the sides must not read alike.
    if environment.fingerprint.isalnum():
        facts.append(f"fingerprint {environment.fingerprint}")
    return ", ".join(facts)


def _compare(pair: _Pair, threshold: float | None, between_runs: float) -> Iterator[_Row]:
    base, head = _measured(pair.base), _measured(pair.head)
    metrics = [measurement.metric for measurement in (base | head).values()] or [TIME]
    gated = _gated(metrics)
    outcome = _without_numbers(pair.base, pair.head)
    edited = pair.base and pair.head and pair.base.case.source != pair.head.case.source
    for metric in gated if outcome else metrics:
        old, new = base.get(metric.name), head.get(metric.name)
        default = _EXACT_THRESHOLD if metric.exact else _NOISY_THRESHOLD
        comparison = Comparison(
            pair.case,
            metric,
            verdict="new" if new else "removed",
            reason=Reason.METRIC_ON_ONE_SIDE(side="head" if new else "base"),
            threshold=pair.case.threshold or threshold or default,
            base=old.value if old else None,
            head=new.value if new else None,
            gated=metric in gated,
            escaped=bool(old and not new) and not (outcome and outcome[0] == "failed"),
            warnings=("the benchmark's own code differs between the sides",) if edited else (),
        )
        if outcome:
            yield replace(comparison, verdict=outcome[0], reason=outcome[1]), None
        elif old and new:
            yield _estimated(comparison, old, new, between_runs)
        elif reason := _why_skipped(pair.base if new else pair.head, metric):
            yield replace(comparison, verdict="skipped", reason=reason), None
        else:
            yield comparison, None


def _why_skipped(result: Result | None, metric: Metric) -> str | None:
    """Return why a side skipped this metric, such as for lack of a counter, or else None."""
    return result.details.get("skipped_metrics", {}).get(metric.name) if result else None


def _gated(metrics: Sequence[Metric]) -> dict[Metric, None]:
    """Return the metrics that are gated by default, or else the first one.

    Metrics that differ only in brackets, such as ``rate[a]`` and ``rate[b]``, are gated together.
    """
    stems = {metric: metric.name.partition("[")[0] for metric in metrics}
    wanted = set(stems.values()).intersection(GATED_BY_DEFAULT) or {stems[metrics[0]]}
    return dict.fromkeys(metric for metric in metrics if stems[metric] in wanted)


def _without_numbers(base: Result | None, head: Result | None) -> tuple[Verdict, str] | None:
    """Return the verdict and its reason if a side is absent or did not succeed, or else None."""
    if head is None:
        return "removed", Reason.CASE_ON_ONE_SIDE(side="base")
    if head.status != "ok":
        return "skipped" if head.status == "skipped" else "failed", head.reason
    if base is None:
        return "new", Reason.CASE_ON_ONE_SIDE(side="head")
    if base.status == "failed":
        return "new", Reason.FAILED_ON_BASE(why=base.reason)
    if base.status == "timeout":
        return "inconclusive", Reason.TIMED_OUT_ON_BASE(why=base.reason)
    if base.status == "skipped":
        return "skipped", Reason.SKIPPED_ON_BASE(why=base.reason)
    return None


def _estimated(
    comparison: Comparison, old: Measurement, new: Measurement, between_runs: float
) -> _Row:
    metric = comparison.metric
    base, head = (list(round_values(m.samples).values()) or [m.value] for m in (old, new))
    undecided = replace(comparison, verdict="inconclusive", rounds=min(len(base), len(head)))
    if old.metric != new.metric:
        return replace(undecided, base=None, reason=Reason.UNITS_DIFFER()), None
    if metric.exact:
        ruling = judge_exact(old, new, comparison.threshold, comparison.gated)
        return replace(undecided, **vars(ruling)), None
    if set(base + head) == {0}:
        base, head = [1] * len(base), [1] * len(head)
    if not all(1e-100 < value < 1e100 for value in base + head):
        return replace(undecided, reason=Reason.OUT_OF_RANGE(what="value")), None

    # Allow for drift between runs, except in memory, which does not follow the machine's speed.
    drift = 0.0 if metric.unit == "B" else between_runs
    logs = [[math.log(value) for value in side] for side in (base, head)]
    center = statistics.mean(logs[1]) - statistics.mean(logs[0])
    undecided = replace(undecided, ratio=math.exp(center))
    if metric.unit == TIME.unit and undecided.rounds > 1 and is_one_tick(base, head):
        return replace(undecided, reason=Reason.ONE_TICK()), None
    if undecided.rounds < 2:
        return replace(undecided, reason=Reason.ONE_ROUND()), None
    return undecided, _welch(center, logs, drift)


def _judged(comparison: Comparison, estimate: Estimate, error: float) -> Comparison:
    metric = comparison.metric
    verdict, reason = judge(estimate, comparison.threshold, metric.better, error)
    if verdict != "unchanged" and not estimate.standard_error and metric.unit != "B":
        # Values cannot show their clock's tick: 100 and 200 are one tick apart if it is 100.
        reason = Reason.COARSE_CLOCK(why=reason)
    low, high = estimate.interval()
    return replace(comparison, verdict=verdict, reason=reason, low=low, high=high)


def _welch(center: float, sides: list[list[float]], drift: float) -> Estimate:
    parts = [statistics.variance(side) / len(side) for side in sides]
    if not (within := sum(parts)):
        # Values that are the same in every process get no allowance for drift either.
        return Estimate(center, 0.0, math.inf)
    total = within + 2 * drift**2
    welch = 1 / sum((p / within) ** 2 / (len(s) - 1) for p, s in zip(parts, sides, strict=True))
    # Cap Welch's degrees of freedom by the smaller side. Otherwise a few rounds that agree by luck
    # raise many times the allowed alarms.
    fewest = min(map(len, sides))
    freedom = min(welch, (fewest - 1) * (2 if fewest >= _ROUNDS_FOR_WELCH else 1))
    # Satterthwaite's formula. The drift is given, not estimated, so it only adds freedom.
    return Estimate(center, math.sqrt(total), freedom * (total / within) ** 2)
