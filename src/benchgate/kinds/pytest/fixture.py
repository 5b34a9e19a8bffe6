"""The ``benchmark`` fixture, which hands a test's callable to the engine."""

import functools
import json
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pytest

from benchgate.authoring import Timed, skip
from benchgate.errors import InputError
from benchgate.harness.timing.memory import HostMemory
from benchgate.harness.timing.single_call import SingleCall
from benchgate.harness.timing.timed_call import TimedCall
from benchgate.harness.workload import Workload, details
from benchgate.records.case import Case

NAMES = ("benchmark", "codspeed_benchmark")
"""The names that the fixture and the marker go by."""


def is_benchmark(item: pytest.Item) -> bool:
    return isinstance(item, pytest.Function) and (_takes_fixture(item) or bool(_marker(item)))


def _takes_fixture(item: pytest.Function) -> bool:
    """Return whether it asks for the fixture. A parameter of that name does not count."""
    parameters = item.callspec.params if hasattr(item, "callspec") else ()
    return any(name in item.fixturenames and name not in parameters for name in NAMES)


def _marker(item: pytest.Item) -> pytest.Mark | None:
    return next(filter(None, map(item.get_closest_marker, NAMES)), None)


class Benchmark:
    """What a test gets. Its public names are those of pytest-benchmark's fixture."""

    enabled, disabled = True, False

    def __init__(self, item: pytest.Item, case: Case, measure: Callable[[Workload], None]) -> None:
        self._case, self._measure, self._memory = case, measure, HostMemory()
        self.name, self.fullname = item.name, item.nodeid
        spec, marker = getattr(item, "callspec", None), _marker(item)
        self.param, self.params = getattr(spec, "id", None), getattr(spec, "params", None)
        self.group = marker.kwargs.get("group") if marker else None
        self.extra_info: dict[str, Any] = {}
        self.stats: _Statistics | None = None

    def __call__(self, target: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return self._repeat(functools.partial(target, *args, **kwargs))

    def pedantic(
        self,
        target: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Callable[[], Any] | None = None,
        teardown: Callable[..., object] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        """Time ``target`` and return its result, as pytest-benchmark's ``pedantic`` does.

        The counts of rounds and iterations are ignored, unless they come to one call and there is
        no ``setup``. That call is then made only once, as it may not be safe to repeat.
        """
        used: list[tuple[Sequence[Any], Mapping[str, Any]]] = []

        def tear_down() -> None:
            while used:
                positional, named = used.pop()
                if teardown:
                    teardown(*positional, **named)

        def prepare() -> Callable[[], Any]:
            tear_down()
            if (given := setup() if setup else None) and (args or kwargs):
                raise TypeError("pedantic takes arguments from setup or from args, not from both")
            positional, named = given or (args, kwargs or {})
            used.append((positional, named))
            return functools.partial(target, *positional, **named)

        if not setup and (rounds + warmup_rounds) * iterations == 1:
            result = self._once(prepare())
        else:
            result = self._repeat(Timed(prepare) if setup or teardown else prepare())
        tear_down()
        return result

    def finish(self) -> None:
        """Store the test's ``group`` and ``extra_info``, which it may set after it is measured."""
        if self.stats is None:
            skip("the test did not call the benchmark fixture")
        said = {"group": self.group, "extra_info": self.extra_info}
        text = json.dumps({k: v for k, v in said.items() if v}, default=str, skipkeys=True)
        details.update(json.loads(text, parse_constant=str))

    def _repeat(self, call: Callable[[], Any]) -> Any:
        self._hand_over(workload := TimedCall(self._case, call, self._memory, {}))
        self.stats = _Statistics(workload.seconds)
        return call()

    def _once(self, call: Callable[[], Any]) -> Any:
        results = []
        self._hand_over(workload := SingleCall.timing(lambda: results.append(call())))
        self.stats = _Statistics(workload.reading.value if workload.reading else 0.0)
        return results[-1] if results else call()

    def _hand_over(self, workload: Workload) -> None:
        if self.stats is not None:
            raise InputError("a test can call the benchmark fixture only once")
        self._measure(workload)


class _Statistics(dict[str, Any]):
    """Stands in for ``benchmark.stats``. Its min, mean and so on are all one rough time."""

    def __init__(self, seconds: float) -> None:
        alike = dict.fromkeys(("min", "max", "mean", "median", "q1", "q3", "total"), seconds)
        rest = {"stddev": 0.0, "iqr": 0.0, "rounds": 1, "iterations": 1, "data": [seconds]}
        super().__init__(alike | rest, ops=1 / seconds if seconds else 0.0)
        self.stats = types.SimpleNamespace(**self)


class Fixtures:
    """The plugin that offers the fixture, and times a whole test that only has the marker."""

    current: Benchmark

    @pytest.fixture
    def benchmark(self) -> Benchmark:
        return self.current

    @pytest.fixture
    def codspeed_benchmark(self) -> Benchmark:
        return self.current

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Function) -> None:
        if not _takes_fixture(item):
            test = item.obj

            @functools.wraps(test)
            def measured(*args: Any, **kwargs: Any) -> None:
                self.current(test, *args, **kwargs)

            item.obj = measured
