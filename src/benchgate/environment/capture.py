"""The pipeline's first stage: everything about where a shard is measured."""

import os

from benchgate.environment.amd import read_amd_gpus
from benchgate.environment.ci import read_ci
from benchgate.environment.fingerprint import fingerprint
from benchgate.environment.host import read_host
from benchgate.environment.labels import derive_labels
from benchgate.environment.nvidia import read_nvidia_gpus
from benchgate.records.environment import Environment, Revision, Software


def capture_environment(software: Software, revision: Revision | None) -> Environment:
    """What a missing or broken tool would have told is left absent."""
    host = read_host()
    gpus = (*read_nvidia_gpus(os.environ), *read_amd_gpus(os.environ))
    return Environment(
        host=host,
        software=software,
        fingerprint=fingerprint(host, gpus),
        labels=derive_labels(host, gpus),
        gpus=gpus,
        revision=revision,
        ci=read_ci(os.environ),
    )
