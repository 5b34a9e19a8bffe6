"""The states in which our flow runs end, and what their logs show of an error."""

import functools
import logging
import re
from collections.abc import Callable
from typing import Any, ParamSpec
from uuid import UUID

import httpx
from prefect import State
from prefect.exceptions import FailedRun, ParameterTypeError
from prefect.runtime import flow_run
from prefect.states import Completed, Failed

from benchgate.errors import BenchgateError, ExitCode, InputError
from benchgate.fleet.dispatch import REFUSED, UNMATCHED
from benchgate.fleet.watchdog import watchdog
from benchgate.pipeline.outcome import RunOutcome, missing_shards
from benchgate.reports.summary import run_outcome, worst_cases
from benchgate.suite.selection import NoMatchError

P = ParamSpec("P")


def final_state(outcome: RunOutcome) -> State[Any]:
    """Return Completed with the run's id, or Failed if the command would exit with an error."""
    run = outcome.run
    lines = [outcome.lead, f"{run.info.id}: {run_outcome(run)}", *worst_cases(run)]
    # Put the lost shards first if nothing was measured, since the counts then say nothing.
    measured = any(shard.environments for shard in run.shards)
    lines.insert(len(lines) if measured else 0, missing_shards(run))
    message = "\n".join(filter(None, [*lines, *map(str, outcome.errors)]))
    if outcome.exit_code == ExitCode.OK:
        return Completed(message=message, data=run.info.id)
    return Failed(message=message)


def deployed(function: Callable[P, State[Any]]) -> Callable[P, State[Any]]:
    """Wrap a flow that a worker runs.

    The flow stops when its worker or its parent flow run ends. An expected error becomes a Failed
    state with the error's message.
    """

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> State[Any]:
        hide_our_tracebacks()
        runs = (flow_run.id, flow_run.parent_flow_run_id)
        try:
            with watchdog(*(UUID(str(run)) for run in runs if run)):
                return function(*args, **kwargs)
        except NoMatchError as error:
            return Failed(name=UNMATCHED, message=error.for_a_form())
        except (BenchgateError, OSError) as error:
            name = REFUSED if isinstance(error, InputError) else "Failed"
            return Failed(name=name, message=str(error))

    return call


def hide_our_tracebacks() -> None:
    """Make Prefect's logs show an expected error by its message alone."""
    for name in (None, "prefect", "prefect.flow_runs", "prefect.task_runs"):
        for handler in logging.getLogger(name).handlers:
            handler.addFilter(_without_traceback)


def _without_traceback(record: logging.LogRecord) -> bool:
    """Strip the traceback from our own errors and from HTTP errors, whose message says it all."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, BenchgateError | httpx.HTTPError):
        record.exc_info = record.exc_text = None
    # Prefect cancels a run by a signal, and logs that as a crash.
    if re.match(
        r"Crash detected! Execution was (aborted by a termination|cancelled)", str(record.msg)
    ):
        record.msg, record.levelno, record.levelname = "Told to stop.", logging.INFO, "INFO"
    # Drop Prefect's "unexpected exception" for a failure that it has logged as the run's state.
    return not isinstance(error, FailedRun | ParameterTypeError)
