"""Deciding a comparison from rounds in which both sides took turns."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from benchgate.analysis.rounds import mean_per_call
from benchgate.analysis.verdict import REPORTED_ERROR, Estimate, judge, uncertainty
from benchgate.records.comparison import Verdict
from benchgate.records.metric import Direction
from benchgate.records.reasons import Reason
from benchgate.records.result import Sample

LOOKS = (5, 8, 12, 18, 27, 40, 60, 90)
"""The numbers of rounds after which a case is judged."""

# The tests that share a case's error rate: each look, and one more at each of the two deadlines,
# may test either of two statistics.
_TESTS = 2 * (len(LOOKS) + 2)
_CONFIRMING_ROUNDS = 3
_CONFIRMING_ERROR = 0.2
_SERVER_BIAS = 0.007
"""The standard deviation of the ratio between two fork servers, which can differ by up to 1.8%."""
_LEAST_RATIO = 1e-12


@dataclass(frozen=True)
class RoundRatio:
    """The logarithm of head over base in one round; NaN where a sample allows no ratio."""

    typical: float
    """The ratio in the median turn, which bursts of noise do not move."""
    overall: float
    """The ratio over all calls, which includes costs that are paid only now and then."""
    server: int
    """The number of the fork server that the round came from."""


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: str
    estimate: Estimate | None = None
    suspect: bool = False
    """Whether it is inconclusive so far, but looks like a change."""


def server_for(number: int) -> int:
    """Return the fork server of a round: 0 until the first look, then 1, and later each in turn."""
    return 0 if number < LOOKS[0] else 1 if number < 2 * LOOKS[0] else number % 2


def round_ratio(base: Sequence[Sample], head: Sequence[Sample], server: int) -> RoundRatio:
    """Compare within each ABBA turn, where each side went first once and second once."""
    if not all(0 <= sample.value < math.inf for sample in (*base, *head)):
        return RoundRatio(math.nan, math.nan, server)
    turns = [(base[i : i + 2], head[i : i + 2]) for i in range(0, min(len(base), len(head)), 2)]
    calm = [turn for turn in turns if not any(s.disturbed for side in turn for s in side)]
    typical = statistics.median(_log_ratio(*turn) for turn in calm or turns)
    # The overall ratio keeps disturbed samples, since a rare long call is likeliest to be one.
    return RoundRatio(typical, _log_ratio(base, head), server)


def estimate(values: Sequence[float]) -> Estimate:
    """The trimmed mean, with the standard error of Tukey and McLaughlin (Sankhyā A 25, 1963).

    An eighth is cut from each end, so that one bad process does not hold a case open for long.
    """
    count, cut = len(values), len(values) // 8
    middle = sorted(values)[cut : count - cut]
    winsorized = [middle[0]] * cut + middle + [middle[-1]] * cut
    mean = statistics.fmean(winsorized)
    squares = sum((value - mean) ** 2 for value in winsorized)
    standard_error = math.sqrt(squares / (len(middle) * (len(middle) - 1)))
    return Estimate(statistics.fmean(middle), standard_error, len(middle) - 1)


def decide(
    rounds: Sequence[RoundRatio],
    threshold: float,
    better: Direction,
    error: float,
    shared_servers: bool = True,
) -> Decision:
    """Judge one metric of one case; ``error`` is its share of the run's false-alarm rate."""
    if len(rounds) < LOOKS[0]:
        return Decision("inconclusive", Reason.TOO_FEW_ROUNDS(rounds=len(rounds), needed=LOOKS[0]))
    if any(math.isnan(r.overall) for r in rounds):  # Checked first, as sorting would hide a NaN.
        return Decision("inconclusive", Reason.NOT_FINITE())
    occasional = _has_occasional_cost(rounds, threshold)
    values = [r.overall if occasional else r.typical for r in rounds]
    pooled = estimate(values)
    if not shared_servers:
        pooled = _widened(pooled, _SERVER_BIAS / math.sqrt(len({r.server for r in rounds})))
    verdict, reason = judge(pooled, threshold, better, error / _TESTS)
    if verdict in ("regressed", "improved"):
        if not _each_server_agrees(rounds, values, pooled.center > 0, threshold):
            reason = Reason.UNCONFIRMED(why=uncertainty(pooled))
            return Decision("inconclusive", reason, pooled, suspect=True)
        if occasional:
            reason = Reason.WITH_SLOW_CALLS(why=reason)
    elif verdict == "unchanged":
        if abs(statistics.median(r.overall for r in rounds)) > math.log1p(threshold):
            reason = Reason.SLOW_CALLS_MOVED()
            return Decision("inconclusive", reason, estimate([r.overall for r in rounds]))
    elif judge(pooled, threshold, better, 4 * REPORTED_ERROR)[0] != "inconclusive":
        return Decision(verdict, Reason.SUSPECTED(why=reason), pooled, True)
    return Decision(verdict, reason, pooled)


def smallest_detectable(noise: float, rounds: int, threshold: float, error: float) -> float:
    """Return the slowdown found nine times in ten, when a round's ratio has this much noise."""
    kept = rounds - 2 * (rounds // 8)
    around_nothing = Estimate(0.0, noise / math.sqrt(kept), kept - 1)
    needed = max(1 + threshold, (1 + threshold / 2) * around_nothing.interval(error / _TESTS)[1])
    return needed * around_nothing.interval(0.2)[1] - 1


def _widened(found: Estimate, deviation: float) -> Estimate:
    """Add an error that no number of rounds reduces, with Satterthwaite's degrees of freedom."""
    error = math.hypot(found.standard_error, deviation)
    return Estimate(
        found.center, error, found.freedom * (error / max(found.standard_error, 1e-6)) ** 4
    )


def _log_ratio(base: Sequence[Sample], head: Sequence[Sample]) -> float:
    before, after = mean_per_call(base), mean_per_call(head)
    # Raise a zero, such as the device time of a call that launches nothing, to a small share of the
    # other side's value. A fixed floor would make two tiny values in a user's own unit equal.
    floor = _LEAST_RATIO * max(before, after)
    return math.log(max(after, floor) / max(before, floor)) if floor else 0.0


def _has_occasional_cost(rounds: Sequence[RoundRatio], threshold: float) -> bool:
    """Return whether one side has slow calls now and then, which the typical turn would miss.

    The overall ratio then differs from the typical one in the same direction round after round,
    whereas noise falls on either side at random.
    """
    excess = estimate([r.overall - r.typical for r in rounds])
    low, high = excess.interval()
    return abs(excess.center) > threshold / 2 and not low <= 1 <= high


def _each_server_agrees(
    rounds: Sequence[RoundRatio], values: Sequence[float], rose: bool, threshold: float
) -> bool:
    """Return whether each fork server's rounds show the change by themselves."""
    for server in (0, 1):
        own = [value for r, value in zip(rounds, values, strict=True) if r.server == server]
        if len(own) < _CONFIRMING_ROUNDS:
            return False
        low, high = estimate(own).interval(_CONFIRMING_ERROR)
        if not (low > 1 + threshold / 2 if rose else high < 1 - threshold / 2):
            return False
    return True
