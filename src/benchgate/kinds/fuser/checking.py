"""Whether a fuser computes what the unfused graph does."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

from benchgate.errors import InputError
from benchgate.harness.closeness import close, tolerance, widen
from benchgate.harness.serving.failures import code_for
from benchgate.kinds.fuser import closeness
from benchgate.kinds.fuser.graph import Function, Graph, cause
from benchgate.kinds.fuser.inputs import Alteration
from benchgate.records.reasons import Reason

Values = dict[str, torch.Tensor]

_NUDGED_RUNS = 16
_SEEDS = 16
_DRAWS = 3
"""Tries for a random graph. A rare draw, such as dropping a whole sample, can look wrong once."""


class WrongOutputError(Exception):
    """A fuser's output differs from the unfused run's, so its time is not reported."""


class Reference:
    """The unfused run of a graph."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._unfused = graph.unfused()
        try:
            self._values = self._run(self._unfused, seed=0)
        except (RuntimeError, IndexError) as error:
            if code_for(error) is Reason.OUT_OF_MEMORY:
                raise
            raise InputError(f"it fails even without a fuser: {cause(error)}") from None
        dtypes = [*graph.narrow_dtypes, *(value.dtype for value in self._values.values())]
        self._tolerance = max(map(tolerance, dtypes), default=0.0)
        self._moments = self._moments_of_random_values() if graph.is_random else {}

    def check(self, function: Function) -> None:
        for draw in range(_DRAWS if self._graph.is_random else 1):
            if not (fault := self._fault(self._run(function, seed=_SEEDS + draw))):
                return
        raise WrongOutputError(fault)

    def warnings(self) -> Iterator[str]:
        outputs = [value for name, value in self._values.items() if name.startswith("output")]
        if odd := sum(int((~value.isfinite()).sum()) for value in outputs):
            total = sum(value.numel() for value in outputs)
            yield (
                f"{odd:,} of its {total:,} output values are NaN or infinite on random inputs; "
                "real data may take another time"
            )
        fresh = _named("input", self._graph.inputs())
        if any(not _same(value, self._values[name]) for name, value in fresh):
            yield "it writes to its inputs, so each call sees what the one before left"

    def _run(self, function: Function, seed: int, alter: Alteration | None = None) -> Values:
        """Return the outputs, and the inputs as the call left them."""
        inputs = self._graph.inputs(alter)
        torch.manual_seed(seed)
        outputs = function(*inputs)
        return dict([*_named("output", outputs), *_named("input", inputs)])

    def _moments_of_random_values(self) -> Values:
        """Return the moments, under each seed, of the values that vary with the seed.

        Fusers draw their own random numbers, so only the distributions can be compared.
        """
        moments: dict[str, list[torch.Tensor]] = {name: [] for name in self._values}
        varies = set()
        for seed in range(_SEEDS):
            for name, value in self._run(self._unfused, seed).items():
                moments[name].append(closeness.moments(value, self._values[name]))
                if not _same(value, self._values[name]):
                    varies.add(name)
        return {name: torch.stack(moments[name]) for name in varies}

    def _fault(self, actual: Values) -> str:
        """Return how these values differ from the unfused run's, or "" if they agree."""
        if actual.keys() != self._values.keys():
            return "it returns another number of outputs than the unfused run"
        wrong = {}
        for name, expected in self._values.items():
            value = actual[name]
            if (value.dtype, value.device) != (expected.dtype, expected.device) or (
                value.shape != expected.shape and name not in self._moments
            ):
                return f"{name} is {_describe(value)}, but {_describe(expected)} when unfused"
            if name in self._moments:
                moments = closeness.moments(value, expected)
                if not closeness.is_typical(moments, self._moments[name], self._tolerance):
                    return f"{name} is random, and not distributed as it is when unfused"
            elif not _same(value, expected):
                wrong[name] = ~close(value, expected, self._tolerance)
        others = self._other_right_answers()
        while wrong := {name: mask for name, mask in wrong.items() if mask.any()}:
            if (other := next(others, None)) is None:
                name, mask = next(iter(wrong.items()))
                return _mismatch(name, mask, actual[name], self._values[name])
            for name, mask in wrong.items():
                if other[name].shape == mask.shape:
                    expected = self._values[name]
                    mask &= ~closeness.explained(
                        actual[name], expected, other[name], self._tolerance
                    )
        return ""

    def _other_right_answers(self) -> Iterator[Values]:
        """Yield unfused runs in more precision, and then with inputs moved by a rounding error.

        A fuser rounds differently, and near a pole or a threshold no fixed tolerance covers that.
        """
        with contextlib.suppress(RuntimeError):  # The graph's constants or casts may forbid it.
            yield self._run(self._unfused, 0, widen)
        nudge = functools.partial(closeness.nudge, generator=torch.Generator().manual_seed(0))
        for _ in range(_NUDGED_RUNS):
            yield self._run(self._unfused, 0, nudge)


def _named(word: str, values: Any) -> Iterator[tuple[str, torch.Tensor]]:
    return ((f"{word} {index}", leaf) for index, leaf in enumerate(_leaves(values)))


def _leaves(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, int | float | complex):
        yield torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
    elif isinstance(value, Mapping | Sequence) and not isinstance(value, str):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)


def _same(first: torch.Tensor, second: torch.Tensor) -> bool:
    return first.shape == second.shape and bool(closeness.identical(first, second).all())


def _describe(value: torch.Tensor) -> str:
    return f"{value.dtype} {list(value.shape)} on {value.device}"


def _mismatch(name: str, mask: torch.Tensor, actual: torch.Tensor, expected: torch.Tensor) -> str:
    first = tuple(mask.nonzero()[0].tolist())
    return (
        f"{name} differs from the unfused run in {int(mask.sum()):,} of {mask.numel():,} values: "
        f"at {list(first)} it is {actual[first].item():.8g}, not {expected[first].item():.8g}"
    )
