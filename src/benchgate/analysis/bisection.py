"""The search for the first slow commit, among commits that may be broken or too close to call."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from benchgate.errors import BenchgateError
from benchgate.records.comparison import Comparison, Explanation

Standing = Literal["fast", "slow", "unclear", "skipped"]

_TRIES = 2
"""How many times two commits are compared while the answer is unclear."""
MOST_OF_IT = 0.75
"""A commit that explains less than this share of the slowdown gets a note about the rest."""


@dataclass(frozen=True)
class Probe:
    """One paired run."""

    base: str
    head: str
    standing: Standing
    reason: str
    comparison: Comparison | None = None


@dataclass(frozen=True)
class Bisection:
    whole: Comparison
    """The range's last commit against its first."""
    probes: tuple[Probe, ...]
    commit: str | None = None
    """The first slow commit; None if it cannot tell."""
    subject: str = ""
    step: Comparison | None = None
    """That commit against its parent."""
    candidates: tuple[str, ...] = ()
    """The commits that it was narrowed to."""
    reason: str = ""
    """Why it cannot tell."""
    notes: tuple[str, ...] = ()
    explanation: Explanation | None = None
    """Where the time went in ``step``."""


def search(
    commits: Sequence[str],
    whole: Comparison,
    compare: Callable[[str, str], Comparison],
    probed: Callable[[Probe], None],
    has_time: Callable[[], bool] = lambda: True,
) -> Bisection:
    """Bisect ``commits``, which run from base to head, given the comparison of the two ends.

    ``compare`` measures two commits, and raises if it cannot. ``probed`` is told of each probe.
    No step is begun once ``has_time`` is false.
    """
    probes: list[Probe] = []

    def note(probe: Probe) -> Probe:
        probes.append(probe)
        probed(probe)
        return probe

    def probe_between(base: int, head: int) -> Probe:
        ends = commits[base], commits[head]
        for _ in range(_TRIES):
            try:
                comparison = compare(*ends)
            except BenchgateError as error:
                return note(Probe(*ends, "skipped", str(error).partition("\n")[0]))
            probe = note(Probe(*ends, _standing(comparison, whole), comparison.reason, comparison))
            if probe.standing != "unclear":
                break
        return probe

    fast, slow = 0, len(commits) - 1
    slow_probe = note(Probe(commits[0], commits[-1], _standing(whole, None), whole.reason, whole))
    if slow_probe.standing == "unclear":
        slow_probe = probe_between(fast, slow)
        whole = slow_probe.comparison or whole
    if slow_probe.standing != "slow":
        reason = f"head was not found slower than base ({whole.verdict}: {whole.reason})"
        return Bisection(whole, tuple(probes), reason=reason)

    passed_over: set[int] = set()
    while (middle := _next(fast, slow, passed_over)) is not None and has_time():
        # Compare with base, not with a nearer commit, against which small steps would vanish.
        probe = probe_between(0, middle)
        if probe.standing == "slow":
            slow, slow_probe = middle, probe
        elif probe.standing == "fast":
            fast = middle
        else:
            passed_over.add(middle)

    if (middle is not None or fast) and not has_time():
        left = tuple(commits[fast + 1 : slow + 1])
        return Bisection(whole, tuple(probes), candidates=left, reason="the budget ran out")

    # Check the last step by itself, since one wrong answer on the way leads to an innocent commit.
    last = probe_between(fast, slow) if fast else slow_probe
    found = Bisection(whole, tuple(probes), candidates=tuple(commits[fast + 1 : slow + 1]))
    if last.standing != "slow" or last.comparison is None:
        reason = (
            f"the search led to {commits[slow][:12]}, but it was not found slower than "
            f"{commits[fast][:12]} ({last.reason}); the slowdown may build up over several commits"
        )
        return replace(found, candidates=(), reason=reason)
    if slow - fast > 1:
        reason = (
            f"it is one of {slow - fast} commits, and those before the last could not be built, "
            "measured or decided"
        )
        return replace(found, reason=reason)
    found = replace(found, commit=commits[slow], step=last.comparison)
    most = MOST_OF_IT * _size(whole)
    if _upper_bound(last.comparison) >= most:
        return found
    # Say where the rest may lie. It can be earlier: a commit with under half of it counts as fast.
    later = slow_probe.comparison and _upper_bound(slow_probe.comparison) < most
    rest = f"--base {commits[slow][:12]}" if later else f"--head {commits[fast][:12]}"
    return replace(found, notes=(f"It explains only a part; for the rest, bisect with {rest}.",))


def _standing(comparison: Comparison, whole: Comparison | None) -> Standing:
    """Return what a comparison says of its head. ``whole`` is the slowdown being searched for."""
    if comparison.verdict == "regressed":
        return "slow"
    if comparison.verdict in ("unchanged", "improved"):
        return "fast"
    if comparison.verdict != "inconclusive" or comparison.ratio is None:
        return "skipped"
    # Count it as fast if the interval rules out half of the slowdown that is sought. A noisy
    # machine seldom proves `unchanged`.
    sought = _size(whole) if whole and whole.verdict == "regressed" else -math.inf
    return "fast" if _upper_bound(comparison) < sought / 2 else "unclear"


def _size(comparison: Comparison) -> float:
    """Return the logarithm of the change's size, whichever its direction."""
    return abs(math.log(comparison.ratio)) if comparison.ratio else math.inf


def _upper_bound(comparison: Comparison) -> float:
    """The logarithm of the largest slowdown in the interval."""
    if not (comparison.low and comparison.high):
        return math.inf
    lower_is_better = comparison.metric.better == "lower"
    return math.log(comparison.high) if lower_is_better else -math.log(comparison.low)


def _next(fast: int, slow: int, passed_over: set[int]) -> int | None:
    """Return the middle of the longest untried stretch, far from the commits that are broken."""
    tried = sorted({fast, slow, *(index for index in passed_over if fast < index < slow)})
    start, stop = max(pairwise(tried), key=lambda stretch: stretch[1] - stretch[0])
    return (start + stop) // 2 if stop - start > 1 else None
