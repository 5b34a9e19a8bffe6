"""Signs that repeating a callable does not measure its work, with what its author should change."""

from collections.abc import Callable, Iterator

from benchgate.harness.timing.cached import only_first_works, watch
from benchgate.harness.timing.held import filled, held_tensors, held_values, summarize_inputs
from benchgate.harness.timing.outputs import decay, find_unfinished, refuse_lazy, summarize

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


class FirstCall:
    """Makes a pilot's first call, and remembers it to compare with the last."""

    def __init__(self, call: Callable[[], object]) -> None:
        held = held_values(call)
        self.inputs, sequences = summarize_inputs(held), filled(held)
        self._call, self._state, self._first = call, held_tensors(held), watch(call)
        returned = self._first.returned
        refuse_lazy(returned)
        self.output = summarize(returned)
        self._emptied = [sequence for sequence in sequences if not sequence]
        self._unfinished = find_unfinished(returned)
        self._decay = decay([returned, self._state])

    def doubts(self, steady_seconds: float, slowing: bool) -> Iterator[str]:
        last = watch(self._call) if steady_seconds < _CHEAP_SECONDS else None
        cached = last and only_first_works(self._first, last, steady_seconds)
        if cached or not all(self._emptied):
            yield _CACHED
        if self._unfinished:
            yield _UNFINISHED.format(self._unfinished)
        if became := decay([last and last.returned, self._state]) - self._decay:
            yield _DECAYED.format(" or ".join(sorted(became)))
        elif slowing:
            yield _SLOWING
