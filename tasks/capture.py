from prefect import get_run_logger

from benchgate.execution.processes.supervisor import Supervisor
from benchgate.pipeline.expanding import capture
from benchgate.records.environment import Environment
from benchgate.records.result import Side
from benchgate.tasks.stage import stage


@stage()
def capture_environment(supervisor: Supervisor) -> dict[Side, Environment]:
    environments = capture(supervisor)
    head = environments["head"]
    get_run_logger().info("torch %s; labels: %s", head.software.torch, ", ".join(head.labels))
    return environments
