"""``@benchmark`` and ``skip``."""

import difflib
import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NoReturn, TypeVar, overload

from benchgate.records.limits import MAX_CASES, MAX_THREADS, MAX_TIMEOUT
from benchgate.records.metric import INSTRUCTIONS, TIME

SetUp = TypeVar("SetUp", bound=Callable[..., Any])
Amount = float | Callable[..., float]
Tolerance = float | tuple[float, float]

_MOST_RANKS = 64
_TOO_MANY = f"more than {MAX_CASES:,} cases, which is the limit; list fewer values"


class Skipped(BaseException):
    """Raised by ``skip``. It is no Exception, so ``except Exception`` does not catch it."""


def skip(reason: str) -> NoReturn:
    """Skip the case that is being set up."""
    raise Skipped(reason)


@dataclass(frozen=True)
class Definition:
    """One ``@benchmark`` function and its settings."""

    function: Callable[..., Any]
    grid: dict[str, Sequence[Any]]
    threads: int
    timeout: float | None
    threshold: float | None
    warmup: float
    requires: tuple[str, ...]
    amounts: dict[str, Amount]
    metrics: tuple[str, ...]
    """If empty, the suite's entry decides."""
    cases_so_far: int
    """The number of its own cases, plus those of all earlier definitions."""
    baseline: tuple[str, Any] | None = None
    """A parameter, and its value that the others are ranked against."""
    tolerance: Tolerance | Mapping[Any, Tolerance] | None = None
    ranks: int = 0
    cache: str = "cold"


definitions: list[Definition] = []
"""Every definition made in this process, even one whose name a later function took."""


def declared_cases() -> int:
    """Return how many cases all the definitions so far have."""
    return definitions[-1].cases_so_far if definitions else 0


@overload
def benchmark(function: SetUp, /) -> SetUp: ...


@overload
def benchmark(
    *,
    params: Mapping[str, Iterable[Any]] | None = ...,
    threads: int | Iterable[int] = ...,
    timeout: float | None = ...,
    threshold: float | None = ...,
    warmup: float = ...,
    requires: str | Iterable[str] = ...,
    metrics: str | Iterable[str] | None = ...,
    flops: Amount | None = ...,
    bytes: Amount | None = ...,
    items: Amount | None = ...,
    baseline: Mapping[str, Any] | None = ...,
    tolerance: Tolerance | Mapping[Any, Tolerance] | None = ...,
    ranks: int | Iterable[int] | None = ...,
    cache: Literal["cold", "warm"] = ...,
) -> Callable[[SetUp], SetUp]: ...


def benchmark(
    function: SetUp | None = None,
    /,
    *,
    params: Mapping[str, Iterable[Any]] | None = None,
    threads: int | Iterable[int] = 1,
    timeout: float | None = None,
    threshold: float | None = None,
    warmup: float = 0,
    requires: str | Iterable[str] = (),
    metrics: str | Iterable[str] | None = None,
    flops: Amount | None = None,
    bytes: Amount | None = None,
    items: Amount | None = None,
    baseline: Mapping[str, Any] | None = None,
    tolerance: Tolerance | Mapping[Any, Tolerance] | None = None,
    ranks: int | Iterable[int] | None = None,
    cache: Literal["cold", "warm"] = "cold",
) -> Any:
    """Mark a function that sets a case up and returns, or yields, the callable to time.

    Args:
        params: Each parameter's values. Every combination is a case.
        threads: Torch's thread count, and the number of cores. Several are a parameter.
        timeout: Seconds that one of the case's processes may run.
        threshold: The smallest change that matters, as a fraction.
        warmup: Seconds of untimed calls at least, for a case that settles too late to detect.
        requires: Labels that the machine must have.
        metrics: "time", "instructions" or both; by default, what the suite's entry says.
        flops: Floating-point operations in one call: a number, or a function of any parameters.
        bytes: Bytes moved in one call, likewise.
        items: Items handled in one call, likewise.
        baseline: One parameter and a value of it, against which its other values are ranked.
        tolerance: How far an output may be from the baseline's: a relative error, a pair of a
            relative and an absolute one, or either by dtype. Infinity turns the check off.
        ranks: The processes of a ``torch.distributed`` group to run in. Several are a parameter.
        cache: The state of a GPU's L2 cache before each call, for ``device_time``.
    """
    if function is not None and not callable(function):
        raise TypeError("@benchmark takes keywords only, such as params={'n': [1, 2]}")
    if params is not None and not isinstance(params, Mapping):
        raise TypeError("params must map each name to its values, such as params={'n': [1, 2]}")
    axes = dict(params or {})
    if not isinstance(threads, int):
        axes["threads"], threads = threads, 1
    if not (ranks is None or isinstance(ranks, int)):
        axes["ranks"], ranks = ranks, 1
    grid = _grid(axes)
    for count in [] if ranks is None else grid.get("ranks", [ranks]):
        if type(count) is not int or not 1 <= count <= _MOST_RANKS:
            raise ValueError(f"ranks must be whole numbers from 1 to {_MOST_RANKS}, not {count!r}")
    if cache not in ("cold", "warm"):
        raise ValueError(f'cache must be "cold" or "warm", not {cache!r}')
    _check_tolerance(tolerance)
    ranked_against = _baseline(baseline, grid)
    for count in grid.get("threads", [threads]):
        if type(count) is not int or not 1 <= count <= MAX_THREADS:
            raise ValueError(
                f"threads must be whole numbers from 1 to {MAX_THREADS:,}, not {count!r}"
            )
    if timeout is not None and not (_is_number(timeout) and 0 < timeout <= MAX_TIMEOUT):
        raise ValueError(
            f"timeout must be a number of seconds, over 0 and up to {MAX_TIMEOUT:,}, "
            f"not {timeout!r}"
        )
    if not (_is_number(warmup) and 0 <= warmup <= MAX_TIMEOUT):
        raise ValueError(f"warmup must be a number of seconds, not {warmup!r}")
    if threshold is not None and not (_is_number(threshold) and 0 < threshold < 1):
        raise ValueError(f"threshold must be a fraction, such as 0.02 for 2%, not {threshold!r}")
    labels = tuple(map(str.lower, [requires] if isinstance(requires, str) else requires))
    measured = () if metrics is None else _metrics(metrics)
    declared = {"flops": flops, "bytes": bytes, "items": items}
    amounts = {name: amount for name, amount in declared.items() if amount is not None}

    def define(set_up: SetUp) -> SetUp:
        if not hasattr(set_up, "__name__"):
            raise TypeError(f"@benchmark needs a function with a name, not {type(set_up).__name__}")
        _check_signature(set_up, grid)
        so_far = declared_cases() + math.prod(map(len, grid.values()))
        if so_far > MAX_CASES:
            raise ValueError(f"with {set_up.__name__}, the file has {_TOO_MANY}")
        definitions.append(
            Definition(
                function=set_up,
                grid=grid,
                threads=threads,
                timeout=timeout,
                threshold=threshold,
                warmup=warmup,
                requires=labels,
                amounts=amounts,
                metrics=measured,
                cases_so_far=so_far,
                baseline=ranked_against,
                tolerance=tolerance,
                ranks=ranks or 0,
                cache=cache,
            )
        )
        return set_up

    return define if function is None else define(function)


def _grid(axes: Mapping[str, Any]) -> dict[str, Sequence[Any]]:
    grid, room = {}, MAX_CASES
    for name, given in axes.items():
        if not isinstance(name, str):
            raise TypeError(f"a parameter's name must be text, not {name!r}")
        grid[name] = values = _values(given, room + 1)
        if not values:
            raise ValueError(f"the parameter {name!r} has no values, so nothing would be measured")
        if len(values) > room:
            raise ValueError(f"with the parameter {name!r}, there are {_TOO_MANY}")
        room //= len(values)
    return grid


def _baseline(given: Any, grid: Mapping[str, Sequence[Any]]) -> tuple[str, Any] | None:
    if given is None:
        return None
    if not isinstance(given, Mapping) or len(given) != 1:
        raise TypeError("baseline names one parameter's value, as in baseline={'impl': 'torch'}")
    ((name, value),) = given.items()
    if name not in grid:
        raise ValueError(f"the baseline's parameter {name!r} is not among params")
    if value not in grid[name]:
        raise ValueError(f"the baseline {value!r} is not among the values of {name!r}")
    return name, value


def _check_tolerance(given: Any) -> None:
    each = given.values() if isinstance(given, Mapping) else [] if given is None else [given]
    for value in each:
        numbers = value if isinstance(value, tuple) and len(value) == 2 else [value]
        if not all(_is_number(number) and number >= 0 for number in numbers):
            raise ValueError(f"a tolerance is a relative error, or (rtol, atol), not {value!r}")


def _values(given: Any, most: int) -> Sequence[Any]:
    """Return up to ``most`` values as a list. An endless generator would exhaust the memory."""
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        return [given]
    return list(itertools.islice(given, most))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _metrics(given: Any) -> tuple[str, ...]:
    if not (names := tuple(_values(given, MAX_CASES))):
        raise ValueError("metrics is empty, so nothing would be measured")
    for name in names:
        if name not in (TIME.name, INSTRUCTIONS.name):
            raise ValueError(f'metrics takes "time" and "instructions", not {name!r}')
    return names


def _check_signature(function: Callable[..., Any], grid: Mapping[str, object]) -> None:
    signature = inspect.signature(function)
    if next(iter(signature.parameters), "") in {"self", "cls"} - grid.keys():
        raise TypeError(
            f"{function.__name__} is a method; put @benchmark on a function that makes the object"
        )
    names = [
        name for name in grid if name not in ("threads", "ranks") or name in signature.parameters
    ]
    try:
        signature.bind(**dict.fromkeys(names))
    except TypeError as error:
        unknown = [name for name in names if name not in signature.parameters]
        close = difflib.get_close_matches(unknown[0], signature.parameters) if unknown else []
        hint = f"; did you mean {close[0]!r} for {unknown[0]!r}?" if close else ""
        raise TypeError(f"params do not fit {function.__name__}: {error}{hint}") from None
