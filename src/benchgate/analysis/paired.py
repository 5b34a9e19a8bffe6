"""Deciding a comparison from rounds in which both sides took turns."""

import itertools
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from benchgate.analysis.rounds import mean_per_call
from benchgate.analysis.verdict import REPORTED_ERROR, Estimate, judge, least_error, uncertainty
from benchgate.records.comparison import Verdict
from benchgate.records.metric import Direction
from benchgate.records.reasons import Reason
from benchgate.records.result import Sample

_SPENDING = {4: 0.2, 6: 0.2, 8: 0.15, 12: 0.15, 18: 0.1, 27: 0.08, 40: 0.05, 60: 0.04, 90: 0.03}
"""The share of a case's error rate that each look may spend (Lan and DeMets, Biometrika 70, 1983).

Early looks get most, as they have the fewest degrees of freedom and are all that slow cases reach.
"""
LOOKS = tuple(_SPENDING)
"""The numbers of rounds after which a case is judged. Each such judging is called a look."""

SERVER_BIAS = 0.007
"""The standard deviation of the ratio between two fork servers that have imported the same code."""
_BIAS_FREEDOM = 8
"""That is a typical figure, and each case has its own. It counts as if from so many servers."""
MOST_SERVERS = 6
"""The most fork servers that one side of a case is measured in."""
SERVERS_FOR_ALARM, _PAST_ANY_BIAS = 4, math.log(1.2)
"""An alarm needs so many servers a side, unless the change is this large.

A call of 25 µs has read 5% slower in every child of one server, and two may agree by chance.
"""

ROUNDS_PER_TRIM = 8
"""With 8 rounds the estimate leaves out the highest and the lowest; with 16, two of each."""

_OVERALL_SHARE = 0.15
"""The part of a look's error rate for the overall ratio. The typical one has the rest."""
_CONFIRMING_ERROR = 0.2
_ROUNDS_FOR_SERVERS_TO_AGREE = 12
"""From this many rounds on, servers that disagree are no reason to go past the budget."""
_MOST_ROUNDS_PAST_BUDGET = 27
"""A clear change goes past the budget only if this many rounds are likely to decide it."""
_ROUNDS_TO_LOSE_OUTLIERS = 18
"""Before this many it goes on regardless, as the forecast may rest on one or two bad rounds."""
_LEAST_NOISE, _USUAL_NOISE = 0.003, 0.01
"""The noise between rounds: its floor, and the guess until enough rounds show it."""
_LEAST_RATIO = 1e-12


@dataclass(frozen=True)
class RoundRatio:
    """The logarithm of head over base in one round; NaN where a sample allows no ratio."""

    typical: float
    """The median ratio of neighbouring samples and of turns, which bursts of noise do not move."""
    overall: float
    """The ratio over all calls, which includes costs that are paid only now and then."""
    server: int
    """The number of the fork server that the round came from."""
    turns: tuple[float, ...] = field(default=(), compare=False)
    """The ratio in each ABBA turn, which shows the noise within the round."""


@dataclass(frozen=True)
class Noise:
    """Standard deviations of a ratio: of one turn within a round, and of rounds apart from that."""

    within: float
    between: float


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: str
    estimate: Estimate | None = None
    suspect: bool = False
    """Whether it is inconclusive so far, but looks like a change."""
    clear: bool = False
    """Whether its 95% interval is wholly past the threshold and a look soon may decide it, or it
    is an alarm that lacks only more fork servers."""
    least_error: float = math.inf
    """The least ``error`` at which ``decide`` would call it a change; see ``step_up``."""
    rounds_needed: int = 0
    """If it is inconclusive, the look that is likely to decide it; 0 if none is."""
    long_shot: bool = False
    """Whether that look would decide it only with luck: worth trying, but not advising."""
    wants_servers: bool = False
    """Whether it needs more fork servers: to confirm an alarm, or as their bias keeps it open."""


def group_for(number: int) -> int:
    """Return the group of fork servers that a round uses: 0, 1, 1, 0 and so on.

    Group 0 has the servers with even numbers, and group 1 the odd. The two have different hash
    seeds. The side that goes first alternates from round to round, so each group meets both orders.
    """
    return (number + 1) // 2 % 2


def round_ratio(base: Sequence[Sample], head: Sequence[Sample], server: int) -> RoundRatio:
    """Compare each sample with the other side's nearest three, and the sides of each ABBA turn.

    Turns alone would be noisier, as one slow sample spoils a turn and a round may have only three.
    Samples alone would fall into two clusters if every second call costs more. The turns then lie
    between those, at the true ratio. Each counts twice, as it has two samples a side.
    """
    if not all(0 <= sample.value < math.inf for sample in (*base, *head)):
        return RoundRatio(math.nan, math.nan, server)
    count = min(len(base), len(head))
    near = [([a], [b]) for i, a in enumerate(base[:count]) for b in head[max(0, i - 1) : i + 2]]
    turns = _calm_ratios([(base[i : i + 2], head[i : i + 2]) for i in range(0, count, 2)])
    typical = statistics.median([*_calm_ratios(near), *turns, *turns])
    # The overall ratio keeps disturbed samples, since a rare long call is likeliest to be one.
    return RoundRatio(typical, _log_ratio(base, head), server, turns)


def noise_of(rounds: Sequence[RoundRatio]) -> Noise | None:
    """Estimate the two levels of noise, or return None if no round had several turns."""
    if not (long := [r for r in rounds if len(r.turns) > 1]):
        return None
    # Half of the differences between two normal values are under 0.95 sigmas. A round's median
    # ignores bursts, and so must this.
    steps = (abs(b - a) for r in long for a, b in itertools.pairwise(r.turns))
    within, between = statistics.median(steps) / 0.95, _USUAL_NOISE
    if len(long) >= LOOKS[0]:
        # The variance of a median is π/2 times that of a mean.
        explained = statistics.fmean(math.pi / 2 * within**2 / len(r.turns) for r in long)
        # Ignore a wild round here too. It would shorten later ones, and so make more of them wild.
        gaps = (abs(b.typical - a.typical) for a, b in itertools.combinations(long, 2))
        between = math.sqrt(max(0.0, (statistics.median_low(gaps) / 0.95) ** 2 - explained))
    return Noise(within, max(between, _LEAST_NOISE))


def estimate(values: Sequence[float]) -> Estimate:
    """The trimmed mean, with the standard error of Tukey and McLaughlin (Sankhyā A 25, 1963).

    An eighth is cut from each end, so that one bad process does not hold a case open for long.
    """
    middle, winsorized = _trimmed(values), _winsorized(values)
    mean = statistics.fmean(winsorized)
    squares = sum((value - mean) ** 2 for value in winsorized)
    standard_error = math.sqrt(squares / (len(middle) * (len(middle) - 1)))
    return Estimate(statistics.fmean(middle), standard_error, len(middle) - 1)


def pooled_estimate(rounds: Sequence[RoundRatio], threshold: float, server_bias: float) -> Estimate:
    """Estimate the ratio from two rounds or more, allowing for the bias of their fork servers."""
    _, values, bias = _values_and_bias(rounds, threshold, server_bias)
    return _widened(estimate(values), bias, _rounds_by_server(rounds))


def decide(
    rounds: Sequence[RoundRatio],
    threshold: float,
    better: Direction,
    error: float,
    server_bias: float = 0.0,
    most_servers: int = 2,
) -> Decision:
    """Judge one metric of one case; ``error`` is its share of the run's false-alarm rate.

    ``server_bias`` is the standard deviation of an error that all rounds of one server share.
    Later rounds may bring the servers up to ``most_servers``.
    """
    if len(rounds) < LOOKS[0]:
        return Decision("inconclusive", Reason.TOO_FEW_ROUNDS(rounds=len(rounds), needed=LOOKS[0]))
    if any(math.isnan(r.overall) for r in rounds):  # Checked first, as sorting would hide a NaN.
        return Decision("inconclusive", Reason.NOT_FINITE())
    occasional, values, bias = _values_and_bias(rounds, threshold, server_bias)
    plain = estimate(values)
    pooled = _widened(plain, bias, _rounds_by_server(rounds))
    share = _share(len(rounds), occasional)
    verdict, reason = judge(pooled, threshold, better, error * share)
    agreed = _each_group_agrees(rounds, values, pooled.center > 0, threshold)
    servers = len(_rounds_by_server(rounds))
    too_few = bool(bias) and servers < SERVERS_FOR_ALARM <= most_servers
    too_few &= abs(pooled.center) < _PAST_ANY_BIAS
    confirmed = agreed and not too_few
    least = least_error(pooled, threshold) / share if confirmed else math.inf
    alarm = verdict in ("regressed", "improved")
    if alarm and confirmed:
        reason = Reason.WITH_SLOW_CALLS(why=reason) if occasional else reason
        return Decision(verdict, reason, pooled, least_error=least)
    if verdict == "unchanged":
        if abs(statistics.median(r.overall for r in rounds)) <= math.log1p(threshold):
            return Decision(verdict, reason, pooled)
        overall = estimate([r.overall for r in rounds])
        needed = next((look for look in LOOKS if look > len(rounds)), 0)
        return Decision("inconclusive", Reason.SLOW_CALLS_MOVED(), overall, rounds_needed=needed)

    suspect = alarm or judge(pooled, threshold, better, 4 * REPORTED_ERROR)[0] != "inconclusive"
    if alarm and agreed:
        reason = Reason.FEW_SERVERS(servers=servers, why=uncertainty(pooled))
    elif alarm:
        reason = Reason.UNCONFIRMED(why=uncertainty(pooled))
    elif suspect:
        low, high = pooled.interval(error * share)
        reason = Reason.SUSPECTED(why=reason, low=low - 1, high=high - 1)
    needed, long_shot = _rounds_needed(values, threshold, error, suspect, bias, most_servers)
    low, high = pooled.interval()
    past = low > 1 + threshold or high < 1 - threshold
    may_agree = agreed or len(rounds) < _ROUNDS_FOR_SERVERS_TO_AGREE
    hopeful = len(rounds) < _ROUNDS_TO_LOSE_OUTLIERS or 0 < needed <= _MOST_ROUNDS_PAST_BUDGET
    clear = (past and may_agree and hopeful) or (alarm and agreed)
    wants_servers = pooled.standard_error > math.sqrt(2) * plain.standard_error
    wants_servers |= too_few and (alarm or past)
    return Decision(
        "inconclusive", reason, pooled, suspect, clear, least, needed, long_shot, wants_servers
    )


def smallest_detectable(noise: float, rounds: int, threshold: float, error: float) -> float:
    """Return the slowdown found nine times in ten, when a round's ratio has this much noise."""
    around_nothing = _expected(0.0, noise, rounds)
    adjusted = around_nothing.interval(error * _share(rounds, occasional=False))
    needed = max(1 + threshold, (1 + threshold / 2) * adjusted[1])
    return needed * around_nothing.interval(0.2)[1] - 1


def _values_and_bias(
    rounds: Sequence[RoundRatio], threshold: float, least_bias: float
) -> tuple[bool, list[float], float]:
    """Return whether a cost is occasional, each round's ratio to judge, and the servers' bias.

    The ratios are the overall ones if a cost is occasional, and else the typical ones. A
    ``least_bias`` of zero turns the allowance for bias off.
    """
    occasional = _has_occasional_cost(rounds, threshold)
    values = [r.overall if occasional else r.typical for r in rounds]
    return occasional, values, least_bias and max(least_bias, _bias_seen(rounds, values))


def _rounds_by_server(rounds: Sequence[RoundRatio]) -> list[int]:
    return [*Counter(r.server for r in rounds).values()]


def _trimmed(values: Sequence[float]) -> list[float]:
    cut = len(values) // ROUNDS_PER_TRIM
    return sorted(values)[cut : len(values) - cut]


def _winsorized(values: Sequence[float]) -> list[float]:
    """Replace each value that trimming would drop with the nearest that it keeps."""
    kept = _trimmed(values)
    return [min(max(value, kept[0]), kept[-1]) for value in values]


def _share(rounds: int, occasional: bool) -> float:
    """Return the part of a case's error rate that one test may spend."""
    look = max(look for look in LOOKS if look <= rounds)
    return _SPENDING[look] * (_OVERALL_SHARE if occasional else 1 - _OVERALL_SHARE)


def _expected(center: float, noise: float, rounds: int) -> Estimate:
    """Return the estimate that this many rounds would give, with this ratio and noise."""
    kept = rounds - 2 * (rounds // ROUNDS_PER_TRIM)
    return Estimate(center, noise / math.sqrt(kept), kept - 1)


def _rounds_needed(
    values: Sequence[float],
    threshold: float,
    error: float,
    suspect: bool,
    bias: float,
    servers: int,
) -> tuple[int, bool]:
    """Return the first later look that would decide, or 0, and whether it is a long shot.

    The noise is taken to stay as it is. So is the ratio, unless the rounds so far could as well
    have come from no change.
    """
    found = estimate(values)
    low, high = found.interval()
    center = found.center if suspect or not low <= 1 <= high else 0.0
    noise = found.standard_error * math.sqrt(found.freedom + 1)
    for look in LOOKS:
        used = min(look, servers)
        expected = _widened(_expected(center, noise, look), bias, [look / used] * used)
        # Allow for an estimate that lands one standard error away from where it is expected.
        drifted = replace(expected, center=abs(center) + expected.standard_error * (-1) ** suspect)
        verdict, _ = judge(drifted, threshold, "lower", error * _share(look, occasional=False))
        if look > len(values) and verdict != "inconclusive":
            return look, False
    # Failing that, the last look is worth taking if it decides an estimate that lands as expected.
    verdict, _ = judge(expected, threshold, "lower", error * _share(look, occasional=False))
    return (look, True) if look > len(values) and verdict != "inconclusive" else (0, False)


def _bias_seen(rounds: Sequence[RoundRatio], values: Sequence[float]) -> float:
    """Estimate the servers' bias by a one-way analysis of variance; 0 with too few rounds."""
    own: dict[int, list[float]] = defaultdict(list)
    for each, value in zip(rounds, values, strict=True):
        own[each.server].append(value)
    count, spare = len(values), len(values) - len(own)
    if len(own) < 2 or spare < LOOKS[0]:
        return 0.0
    within = sum(len(group) * statistics.pvariance(group) for group in own.values())
    between = count * statistics.pvariance(values) - within
    excess = between - (len(own) - 1) * within / spare
    return math.sqrt(max(0.0, excess) / (count - sum(len(g) ** 2 for g in own.values()) / count))


def _widened(found: Estimate, bias: float, rounds_by_server: Sequence[float]) -> Estimate:
    """Return the estimate with a standard error that includes the servers' bias.

    Only the part that the spread of the rounds does not show is added, which is nothing if each
    round had a server of its own. The degrees of freedom are Satterthwaite's. A bias taken as exact
    would give four noisy rounds that happen to agree nearly infinite ones, and so a false alarm.
    """
    count = sum(rounds_by_server)
    hidden = (sum(each**2 for each in rounds_by_server) / count - 1) / (count - 1)
    if not bias or hidden <= 0:
        return found
    seen, unseen = found.standard_error**2, bias**2 * hidden
    doubt = seen**2 / found.freedom + unseen**2 / (_BIAS_FREEDOM + len(rounds_by_server) - 1)
    return Estimate(found.center, math.sqrt(seen + unseen), (seen + unseen) ** 2 / doubt)


def _calm_ratios(pairs: Sequence[tuple[Sequence[Sample], Sequence[Sample]]]) -> tuple[float, ...]:
    """Return the ratios of the pairs in which no side waited for its core, or else of all."""
    calm = [pair for pair in pairs if not any(s.disturbed for side in pair for s in side)]
    return tuple(_log_ratio(*pair) for pair in calm or pairs)


def _log_ratio(base: Sequence[Sample], head: Sequence[Sample]) -> float:
    before, after = mean_per_call(base), mean_per_call(head)
    # Raise a zero, such as the device time of a call that launches nothing, to a small share of the
    # other side's value. A fixed floor would make two tiny values in a user's own unit equal.
    floor = _LEAST_RATIO * max(before, after)
    return math.log(max(after, floor) / max(before, floor)) if floor else 0.0


def _has_occasional_cost(rounds: Sequence[RoundRatio], threshold: float) -> bool:
    """Return whether one side has slow calls now and then, which the typical ratio would miss.

    The overall ratio then differs from the typical one in the same direction round after round,
    whereas noise falls on either side at random.
    """
    excess = estimate([r.overall - r.typical for r in rounds])
    low, high = excess.interval()
    return abs(excess.center) > threshold / 2 and not low <= 1 <= high


def _each_group_agrees(
    rounds: Sequence[RoundRatio], values: Sequence[float], rose: bool, threshold: float
) -> bool:
    """Return whether each group of fork servers shows the change by itself.

    The values are winsorized together, as a group has too few rounds to trim a bad one.
    """
    values = _winsorized(values)
    own = [[v for r, v in zip(rounds, values, strict=True) if r.server % 2 == n] for n in (0, 1)]
    if min(map(len, own)) < 2:
        return False
    found = [*map(estimate, own)]
    # Pool the servers' noise, as two rounds say next to nothing of it.
    freedom = sum(each.freedom for each in found)
    squares = sum(each.standard_error**2 * (each.freedom + 1) * each.freedom for each in found)
    for each in found:
        error = math.sqrt(squares / freedom / (each.freedom + 1))
        low, high = Estimate(each.center, error, freedom).interval(_CONFIRMING_ERROR)
        if not (low > 1 + threshold / 2 if rose else high < 1 - threshold / 2):
            return False
    return True
