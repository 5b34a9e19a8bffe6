"""Signs that repeating a callable does not measure its work, with what its author should change."""

from collections.abc import Callable, Iterator

from benchgate.authoring import Timed
from benchgate.harness.timing.cached import Watched, only_first_works, watch
from benchgate.harness.timing.held import (
    endless_iterator,
    filled,
    held_tensors,
    held_values,
    summarize_inputs,
    unsorted,
)
from benchgate.harness.timing.outputs import decay, find_unfinished, refuse_lazy, strides, summarize
from benchgate.harness.timing.state import State
from benchgate.harness.workload import Habits

_CHEAP_SECONDS = 0.1
"""A call that is quicker than this is made once more, to see what it then returns."""

_CACHED = (
    "only its first call did the work, so its result seems to be cached or its input used up; "
    "clear the cache or make the input in each call"
)
_UNFINISHED = "it returns a {} whose work is not timed; consume it, or wait for its result"
_SLOWING = "each call is slower than the last, so some state grows; reset it in each call"
_DECAYED = (
    "its values become {} as calls repeat, which changes their cost; start each call from the "
    "same values"
)
_SORTED = "its first call sorted its input in place, so later ones have less to do; copy it"
_BACKLOG = "its calls fill a queue whose work is not timed; wait until the queue is empty"


class FirstCall:
    """Makes a pilot's first call, and remembers it to compare with the last."""

    def __init__(self, call: Callable[[], object]) -> None:
        self._call, self._held, self._state = call, held_values(call), State()
        self.inputs, sequences = summarize_inputs(self._held), filled(self._held)
        self._tensors, shuffled = held_tensors(self._held), unsorted(self._held)
        if isinstance(call, Timed):  # Its first step may put them back as they were.
            sequences, shuffled = [], []
        self._first = watch(call, self._state)
        self._state.remember()
        self._numbers = self._held_numbers()
        returned = self._first.returned
        refuse_lazy(returned)
        self.output, self._strides = summarize(returned), strides(returned)
        self._emptied = [sequence for sequence in sequences if not sequence]
        self._sorted = len(unsorted(shuffled)) < len(shuffled)
        self._unfinished = find_unfinished(returned)
        self._decay = decay([returned, self._tensors])

    def compare(self, steady_seconds: float, slowing: bool) -> tuple[tuple[str, ...], Habits]:
        """Return the doubts and the habits that the calls since the first have shown."""
        last = watch(self._call) if steady_seconds < _CHEAP_SECONDS else None
        once = self._first.functions - last.functions if last and last.whole else ()
        habits = Habits(
            advances=self._advancing(),
            first_only=sorted(once),
            sets_threads=self._first.sets_threads,
            strides=self._strides,
        )
        return tuple(self._doubts(last, steady_seconds, slowing)), habits

    def _doubts(self, last: Watched | None, steady_seconds: float, slowing: bool) -> Iterator[str]:
        cached = last and only_first_works(self._first, last, steady_seconds)
        if cached or not all(self._emptied):
            yield _CACHED
        elif self._sorted:
            yield _SORTED
        if self._unfinished:
            yield _UNFINISHED.format(self._unfinished)
        elif self._state.has_backlog():
            yield _BACKLOG
        if became := decay([last and last.returned, self._tensors]) - self._decay:
            yield _DECAYED.format(" or ".join(sorted(became)))
        elif slowing:
            yield _SLOWING

    def _advancing(self) -> str | None:
        if (iterator := endless_iterator(self._held)) is not None:
            return f"a {type(iterator).__name__} iterator"
        return self._state.advancing() or (
            "a count" if self._numbers != self._held_numbers() else None
        )

    def _held_numbers(self) -> list[object]:
        return [value for value in held_values(self._call) if type(value) is int]
