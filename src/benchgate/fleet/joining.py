"""Making this machine, or one GPU of it, an agent."""

import os
import re
import socket
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from benchgate.environment.capture import LABELS_VARIABLE
from benchgate.environment.nvidia import locked_clocks, read_nvidia_gpus
from benchgate.errors import InputError
from benchgate.execution.checkouts.sides import find_interpreter
from benchgate.execution.checkouts.variables import ALLOWED_VARIABLE
from benchgate.fleet.agents import Machine
from benchgate.pipeline.expanding import capture
from benchgate.pipeline.resolving import supervise_unrecorded
from benchgate.records.environment import Environment, Gpu
from benchgate.records.job import Job

PYTHON_VARIABLE = "BENCHGATE_AGENT_PYTHON"

_PATTERN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*\*?")


def default_name(gpu: int | None = None) -> str:
    host = re.sub(r"[^a-z0-9_-]", "-", socket.gethostname().lower().partition(".")[0])[:50]
    return host if gpu is None else f"{host}-gpu{gpu}"


def configure(labels: Sequence[str], python: str | None, pass_env: Sequence[str]) -> None:
    """Set the variables through which the shards of this process learn its settings."""
    for pattern in pass_env:
        if not _PATTERN.fullmatch(pattern):
            raise InputError(f'--pass-env takes a NAME or a PREFIX*, not "{pattern}"')
    os.environ[LABELS_VARIABLE] = " ".join(labels)
    os.environ[ALLOWED_VARIABLE] = " ".join(pass_env)
    os.environ[PYTHON_VARIABLE] = find_interpreter(python)


def describe_machine(gpu: int | None) -> Machine:
    """Return the machine's labels and hardware. It fails if the interpreter cannot run cases."""
    environment = _environment()
    if gpu is not None:
        confine_to(environment.gpus, gpu)
        environment = _environment()
    host, gpus = environment.host, environment.gpus
    hardware = ", ".join([*(each.model for each in gpus), host.cpu or host.architecture])
    return Machine(environment.labels, environment.fingerprint, hardware, host.hostname)


def confine_to(gpus: Sequence[Gpu], index: int) -> None:
    """Hide the other GPUs, and take a share of the cores on this one's NUMA node."""
    chosen = next((gpu for gpu in gpus if gpu.index == index), None)
    if chosen is None:
        offer = ", ".join(f"{gpu.index} ({gpu.model})" for gpu in gpus) or "none"
        raise InputError(f"there is no GPU {index} here; this machine has: {offer}")
    for name in ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"):
        os.environ.pop(name, None)
    # Name it by UUID, since the runtime's numbers differ from those of the vendor's tool.
    variable = "CUDA_VISIBLE_DEVICES" if chosen.vendor == "nvidia" else "ROCR_VISIBLE_DEVICES"
    os.environ[variable] = chosen.uuid or str(index)
    if sys.platform == "linux":
        allowed = os.sched_getaffinity(0)
        cores = sorted(allowed.intersection(chosen.cores) or allowed)
        neighbours = [gpu for gpu in gpus if gpu.cores == chosen.cores]
        if len(cores) >= len(neighbours):
            os.sched_setaffinity(0, cores[neighbours.index(chosen) :: len(neighbours)])


def clocks_locked(megahertz: int | None) -> AbstractContextManager[None]:
    return locked_clocks(read_nvidia_gpus(os.environ), megahertz) if megahertz else nullcontext()


def _environment() -> Environment:
    with supervise_unrecorded(Job(python=os.environ[PYTHON_VARIABLE])) as supervisor:
        return capture(supervisor)["head"]
