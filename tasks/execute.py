import math
import time

from prefect import get_run_logger

from benchgate.execution.processes.supervisor import Supervisor
from benchgate.pipeline import executing
from benchgate.pipeline.expanding import Expansion
from benchgate.records.environment import Environment
from benchgate.records.result import Side
from benchgate.records.run import Shard
from benchgate.reports.text import one_line
from benchgate.tasks.progress import SECONDS_BETWEEN_UPDATES, ProgressBar
from benchgate.tasks.stage import stage


@stage()
def execute(
    supervisor: Supervisor, environments: dict[Side, Environment], expansion: Expansion
) -> Shard:
    logger, bar = get_run_logger(), ProgressBar()
    logged_at = -math.inf

    def progress(text: str, done: int, total: int) -> None:
        nonlocal logged_at
        if time.monotonic() - logged_at >= SECONDS_BETWEEN_UPDATES:
            logged_at = time.monotonic()
            logger.info("[%d/%d] %s", done, total, one_line(text))
            bar.show(100 * done / max(total, 1), f"Step {done + 1} of {total} in this pass")

    shard = executing.execute(supervisor, environments, expansion, progress)
    bar.show(100, "Measured")
    return shard
