"""The reasons that a result or a verdict can have: a code for each, and its wording.

People read the wording, and it is what reports and the store keep. Code that has to tell reasons
apart asks ``code_of``, and never looks at the text.
"""

import enum


@enum.unique
class Reason(enum.Enum):
    """Call a member to word it: ``Reason.TIMED_OUT(seconds=5)`` is "timed out after 5 s"."""

    def __call__(self, **values: object) -> str:
        return self.tag(self.value.format(**values))

    def tag(self, text: str) -> str:
        """Attach this code to text that is worded already, such as an exception's message."""
        tagged = _Tagged(text)
        tagged.code = self
        return tagged

    # Why a case is skipped.
    NEEDS_LABELS = "needs {missing}; this machine has: {labels}"
    NEEDS_GPU = "needs a GPU{others}; this machine has: {labels}"
    GPU_UNUSABLE = (
        "needs a GPU, and torch {version} cannot use one here; if there is one, check that the "
        "driver is new enough for this build of torch"
    )
    TOO_FEW_GPUS = "needs GPU {index}, and torch sees only {count}"
    UNTIMED_DEVICE = "benchgate cannot time the device {device}"
    COUNT_OF_THREADS = "it has {threads} threads, and only the calling thread's work can be counted"
    COUNT_OF_RANKS = "it has several ranks, and only one process can be counted"
    COUNT_ON_GPU = "it runs on a GPU, whose work is not counted"
    NOT_GIVEN = "no reason was given"
    NOT_AFFECTED = "not affected: it ran none of the changed files"
    HEAD_REMOVED = "head removed it"

    # Why a case failed.
    WRONG_CODE = "{what}"
    """It would have measured another copy of the project than its side's own."""
    OUT_OF_MEMORY = "ran out of memory: {what}"
    DISK_FULL = "{message}"
    TIMED_OUT = "timed out after {seconds:g} s"
    EXITED = "exited with code {code} before it gave a result"
    KILLED = "killed by {signal} ({meaning})"
    KILLED_BY_KERNEL = "killed by {signal} ({meaning}), most likely for lack of memory"
    SERVER_KILLED = "its fork server was killed"
    CLOSED_CHANNEL = "it closed the descriptor that its result goes to, or called exec"
    WRONG_ANSWER = "its output differs from that of {baseline}{when}: {how}"
    METHOD_CHANGED = "the method of {metric} changed between rounds, to {method}"
    NOTHING_COUNTED = "nothing was counted for {metric}"
    WHILE_COUNTING = "while counting, {why}"
    HEAD_SUITE_BROKEN = "head's suite cannot be expanded: {why}"

    # Why a paired run has only one side of a case.
    ONLY_HEAD_SKIPS = "only head skips it: {why}"
    ONLY_BASE_SKIPS = "only base skips it: {why}"
    WRONG_CODE_ON_BASE = "on base, {why}"
    BASE_UNFINISHED = "base did not finish: {why}"
    BASE_CANNOT_RUN = "base cannot run it: {why}"
    CASE_ADDED = "only head's suite has it; on base's code, {why}"
    CASE_REMOVED = "only base's suite has it"
    METRIC_REMOVED = "only base's suite measures this metric"
    NOTHING_GATED = "it has none of the gated metrics: {metrics}"

    # Why two separate runs have only one side of a case.
    CASE_ON_ONE_SIDE = "only {side} has this case"
    METRIC_ON_ONE_SIDE = "only {side} has this metric"
    FAILED_ON_BASE = "failed on base: {why}"
    TIMED_OUT_ON_BASE = "timed out on base: {why}"
    SKIPPED_ON_BASE = "skipped on base: {why}"

    # What the two sides' values show. Thresholds are in percent.
    PAST_THRESHOLD = "{change:.{digits}%} {direction}, past the threshold of {threshold:g}%"
    WITHIN_THRESHOLD = "any change is within {threshold:g}%"
    UNCERTAIN = "the change could be anywhere from {low:+.{digits}%} to {high:+.{digits}%}"
    DECIDED_BY = "{why} (adjusted interval {low:+.1%} to {high:+.1%})"
    SUSPECTED = (
        "looks like a change, but is not certain (adjusted interval {low:+.1%} to {high:+.1%}); "
        "{why}"
    )
    BUDGET_NEEDED = "{why}; --budget {seconds} is likely to decide it"
    NO_BUDGET_ENOUGH = "{why}; at this threshold and noise, no budget is likely to decide it"
    UNCONFIRMED = "a second fork server did not confirm it; {why}"
    FEW_SERVERS = "looks like a change, but {servers} fork servers are too few to confirm it; {why}"
    WITH_SLOW_CALLS = "{why}; some calls are much slower than the rest"
    SLOW_CALLS_MOVED = "the typical call is unchanged, but occasional slow calls may have changed"
    UNRESOLVED = "the sides differ by under {least}, which is too little to tell apart"
    NO_OVERLAP = "every round of one side is over 40% higher than any of the other"
    STARTED_AT_ONCE = (
        "the sides started at once, and one may have waited for the other, as on a compiler's "
        "lock; started one after the other, they differ by {change:+.0%}"
    )
    KEEPS_MORE = "its first calls have the same peak, but head keeps more memory from each call"
    RANDOM_INPUTS = (
        "the sides' inputs differ in size, as set-up draws sizes from a generator that the change "
        "moved; draw them first, or from a generator of their own"
    )
    ONE_TICK = "neither side varies, and they may differ by just one tick of a coarse clock"
    IMPORTS_NOT_COUNTED = (
        "the rest of its memory is unchanged, but what set-up imports was not counted; "
        "--gate peak_memory counts it"
    )
    COARSE_CLOCK = (
        "{why}; neither side varies, so check that this is not one tick of a coarse clock"
    )
    COUNTS_ZERO = "both sides count zero"
    COUNTS_DISAGREE = "repeats of one side differ by {spread:.2%}, over half of {threshold:g}%"
    COUNT_VARIES = "it varies between calls or processes, from {low:,} to {high:,}"
    IN_CALLS = "{why} ({calls} calls counted)"
    NOT_COUNTED = "its calls could not be counted: {why}"
    RECOMPILE_LIMIT = (
        "Dynamo hit its recompile limit on {sides}, so calls that match no compiled version run "
        "eagerly, and the time is not that of compiled code"
    )
    HEAP_LAYOUT = "the allocator's count follows the heap's layout as well as the code"

    # Why the values cannot be compared.
    TOO_FEW_ROUNDS = "{rounds} of the {needed} rounds needed were run"
    ONE_ROUND = "a side has one process, which says nothing of the noise"
    ONE_COUNT = "a side has one process, which cannot show that it repeats"
    METHODS_DIFFER = "base's method was {base} and head's was {head}"
    COUNTERS_DIFFER = "base's source was {base} and head's {head}"
    UNITS_DIFFER = "the sides' units or directions differ"
    ZERO_ON_ONE_SIDE = "it is zero on one side, so there is no ratio"
    NOT_FINITE = "a value is negative or not finite, so there is no ratio"
    OUT_OF_RANGE = "a {what} is zero or out of range, so there is no ratio"


class _Tagged(str):
    code: Reason


def code_of(reason: object) -> Reason | None:
    """Return a reason's code. A user's own words have none, nor has text read from a file."""
    return reason.code if isinstance(reason, _Tagged) else None
