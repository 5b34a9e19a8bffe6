"""What every flow that a worker runs has in common."""

import functools
import logging
from collections.abc import Callable
from typing import Any, ParamSpec
from uuid import UUID

import httpx
from prefect import State
from prefect.exceptions import FailedRun, ParameterTypeError
from prefect.runtime import flow_run
from prefect.states import Failed

from benchgate.errors import BenchgateError, InputError
from benchgate.fleet.dispatch import REFUSED
from benchgate.fleet.watchdog import watchdog

P = ParamSpec("P")


def deployed(function: Callable[P, State[Any]]) -> Callable[P, State[Any]]:
    """End with the worker and the parent run, and fail with a message where we have one."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> State[Any]:
        hide_our_tracebacks()
        runs = (flow_run.id, flow_run.parent_flow_run_id)
        try:
            with watchdog(*(UUID(str(run)) for run in runs if run)):
                return function(*args, **kwargs)
        except (BenchgateError, OSError) as error:
            name = REFUSED if isinstance(error, InputError) else "Failed"
            return Failed(name=name, message=str(error))

    return call


def hide_our_tracebacks() -> None:
    for name in (None, "prefect", "prefect.flow_runs", "prefect.task_runs"):
        for handler in logging.getLogger(name).handlers:
            handler.addFilter(_without_traceback)


def _without_traceback(record: logging.LogRecord) -> bool:
    """Our own errors are whole messages already, and so is one for a server that is down."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, BenchgateError | httpx.HTTPError):
        record.exc_info = record.exc_text = None
    # The engine has logged these as the run's state, and now calls them an "unexpected exception".
    return not isinstance(error, FailedRun | ParameterTypeError)
