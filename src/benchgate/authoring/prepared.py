"""``timed``: a call with an untimed step ahead of it."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class Timed:
    """A call with an untimed step. A clock calls ``prepare``, and times what that returns."""

    def __init__(self, prepare: Callable[[], Callable[[], object]]) -> None:
        self.prepare = prepare

    def __call__(self) -> object:
        return self.prepare()()


def ready_to_time(call: Callable[[], object]) -> Callable[[], object]:
    """Run a call's untimed step, if it has one, and return the part to time."""
    return call.prepare() if isinstance(call, Timed) else call


def timed(
    call: Callable[..., object], before: Callable[[], object] | None = None
) -> Callable[[], object]:
    """Return a callable to time, with ``before`` run untimed ahead of every call.

    ``call`` gets the result of ``before`` if it takes an argument.
    """
    if not callable(call) or not (before is None or callable(before)):
        raise TypeError("timed takes callables, as in timed(torch.sort, before=x.clone)")
    if before is None:
        return call
    takes_argument = functools.cache(lambda: _takes_argument(call, before))

    def prepare() -> Callable[[], object]:
        passed, made = takes_argument(), before()
        return functools.partial(call, made) if passed else call

    return Timed(prepare)


def _takes_argument(call: Callable[..., Any], before: Callable[[], object]) -> bool:
    """Return whether ``call`` requires an argument, or takes ``*args`` and ``before`` gives one."""
    try:
        parameters = inspect.signature(call).parameters.values()
    except (TypeError, ValueError):
        # Torch's operators have no signature, but refuse missing arguments before they do anything.
        before()
        try:
            call()
        except TypeError:
            return True
        return False
    if any(p.kind in _POSITIONAL and p.default is p.empty for p in parameters):
        return True
    return any(p.kind is p.VAR_POSITIONAL for p in parameters) and before() is not None
