from pathlib import Path

import yaml

from benchgate.execution.processes.gpu_lock import LOCK_FOLDER

COMPOSE = Path(__file__).parents[2] / "infra" / "compose.yaml"


def test_the_agent_shares_the_host_s_gpu_locks():
    agent = yaml.safe_load(COMPOSE.read_text())["services"]["agent"]
    assert f"{LOCK_FOLDER}:{LOCK_FOLDER}" in agent["volumes"]
