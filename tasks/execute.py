import math
import time

from prefect import get_run_logger

from benchgate.execution.supervisor import Supervisor
from benchgate.pipeline import executing
from benchgate.pipeline.expanding import Expansion
from benchgate.records.environment import Environment
from benchgate.records.result import Side
from benchgate.records.run import Shard
from benchgate.reports.text import one_line
from benchgate.tasks.stage import stage

_SECONDS_BETWEEN_LINES = 5
"""Each line costs the server work, on what may be the machine that is being measured."""


@stage()
def execute(
    supervisor: Supervisor, environments: dict[Side, Environment], expansion: Expansion
) -> Shard:
    logger = get_run_logger()
    logged_at = -math.inf

    def progress(text: str, done: int, total: int) -> None:
        nonlocal logged_at
        if time.monotonic() - logged_at >= _SECONDS_BETWEEN_LINES:
            logged_at = time.monotonic()
            logger.info("[%d/%d] %s", done, total, one_line(text))

    return executing.execute(supervisor, environments, expansion, progress)
