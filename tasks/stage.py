"""The decorator that makes a function a Prefect task, but only inside a flow run.

The terminal runs the same stages, so this module must not import Prefect until then.
"""

import functools
import sys
from collections import deque
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from benchgate.errors import InfrastructureError

P = ParamSpec("P")
T = TypeVar("T")

PATIENT = 8
"""Enough retries to last eight minutes, for a stage whose failure would waste hours of work."""

recent_task_runs: deque[UUID] = deque(maxlen=100)
"""The ids of the latest task runs that this process started."""

_FIRST_RETRY_SECONDS = 2


def stage(retries: int = 0) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Run the function as a task of its own name inside a flow run, and as it is elsewhere."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @functools.wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> T:
            return (_as_task(function, retries) if in_flow_run() else function)(*args, **kwargs)

        return call

    return decorate


def in_flow_run() -> bool:
    context = sys.modules.get("prefect.context")
    return context is not None and context.FlowRunContext.get() is not None


def log(message: str) -> None:
    """Add a line to the flow run's log, if there is a flow run."""
    if in_flow_run():
        from prefect import get_run_logger

        get_run_logger().info(message)


def _as_task(function: Callable[P, T], retries: int) -> Callable[..., T]:
    """Return a task that caches and persists nothing, and retries only an InfrastructureError."""
    from prefect import Task
    from prefect.cache_policies import NO_CACHE
    from prefect.runtime import task_run
    from prefect.utilities.annotations import quote

    from benchgate.fleet.api import server_errors

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        recent_task_runs.append(task_run.id)
        with server_errors():
            return function(*args, **kwargs)

    task: Any = Task(
        run,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=retries,
        retry_delay_seconds=[_FIRST_RETRY_SECONDS * 2**n for n in range(max(1, retries))],
        retry_condition_fn=lambda _, __, state: isinstance(state.data, InfrastructureError),
    )
    # Quote the arguments, or Prefect would search every case and sample for futures.
    return lambda *args, **kwargs: task(*map(quote, args), **kwargs)
