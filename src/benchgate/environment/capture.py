"""The pipeline's first stage: everything about where a shard is measured."""

import os

from benchgate.environment.amd import read_amd_gpus
from benchgate.environment.ci import read_ci
from benchgate.environment.fingerprint import fingerprint
from benchgate.environment.host import read_host
from benchgate.environment.labels import derive_labels
from benchgate.environment.nvidia import read_nvidia_gpus
from benchgate.records.environment import Environment, Revision, Software

LABELS_VARIABLE = "BENCHGATE_AGENT_LABELS"
"""An agent sets it to the labels that it was given beside the detected ones."""


def capture_environment(software: Software, revision: Revision | None) -> Environment:
    """What a missing or broken tool would have told is left absent."""
    host = read_host()
    gpus = (*read_nvidia_gpus(os.environ), *read_amd_gpus(os.environ))
    extra = os.environ.get(LABELS_VARIABLE, "").split()
    return Environment(
        host=host,
        software=software,
        fingerprint=fingerprint(host, gpus),
        labels=tuple(dict.fromkeys((*derive_labels(host, gpus), *extra))),
        gpus=gpus,
        revision=revision,
        ci=read_ci(os.environ),
    )
