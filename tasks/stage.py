"""What every stage's task has in common."""

import functools
from collections import deque
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import TaskRunFilter, TaskRunFilterId
from prefect.runtime import task_run
from prefect.utilities.annotations import quote

from benchgate.errors import InfrastructureError
from benchgate.fleet.api import server_errors

P = ParamSpec("P")
T = TypeVar("T")

PATIENT = 8
"""Retries that outlast eight minutes, for a stage whose failure would waste hours of measuring."""

_RETRY_SECONDS = 2
_started: deque[UUID] = deque(maxlen=100)


def stage(retries: int = 0) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Make a task that caches and persists nothing, and retries only infrastructure's failures."""

    def wrap(function: Callable[P, T]) -> Callable[P, T]:
        @functools.wraps(function)
        def noted(*args: P.args, **kwargs: P.kwargs) -> T:
            _started.append(task_run.id)
            with server_errors():
                return function(*args, **kwargs)

        task: Any = Task(
            noted,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=retries,
            retry_delay_seconds=[_RETRY_SECONDS * 2**number for number in range(max(1, retries))],
            retry_condition_fn=lambda _, __, state: isinstance(state.data, InfrastructureError),
        )

        @functools.wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> T:
            # Unquoted, Prefect would walk every case and sample in search of futures.
            value: T = task(*map(quote, args), **kwargs)
            return value

        return call

    return wrap


def unrecorded_task_runs(client: SyncPrefectClient) -> int:
    """Count this process's task runs that the server does not yet show as finished."""
    ids = list(set(_started))
    runs = client.read_task_runs(task_run_filter=TaskRunFilter(id=TaskRunFilterId(any_=ids)))
    return len(ids) - sum(bool(run.state and run.state.is_final()) for run in runs)
