from prefect import get_run_logger

from benchgate.execution.processes.supervisor import Supervisor
from benchgate.pipeline.expanding import Expansion, expand
from benchgate.tasks.stage import stage


@stage()
def expand_suite(supervisor: Supervisor) -> Expansion:
    expansion = expand(supervisor)
    get_run_logger().info("%d cases", len(expansion.cases))
    return expansion
