"""The pipeline's first stage: everything about where a shard is measured."""

import os

from benchgate.environment.amd import read_amd_gpus
from benchgate.environment.hardware import derive_labels, fingerprint
from benchgate.environment.host import read_host
from benchgate.environment.nvidia import read_nvidia_gpus
from benchgate.records.environment import Environment, Revision, Software

LABELS_VARIABLE = "BENCHGATE_AGENT_LABELS"
"""An agent sets it to the labels that it was given beside the detected ones."""

# The CI variables to record, by whole name: a prefix would also match GITHUB_TOKEN or CI_JOB_TOKEN.
_CI_VARIABLES = (
    "CI",
    "SHA1",
    "JOB_ID",
    "JOB_NAME",
    "RUNNER_NAME",
    "GITHUB_ACTIONS",
    "GITHUB_BASE_REF",
    "GITHUB_EVENT_NAME",
    "GITHUB_HEAD_REF",
    "GITHUB_JOB",
    "GITHUB_REF",
    "GITHUB_REF_NAME",
    "GITHUB_REF_PROTECTED",
    "GITHUB_REPOSITORY",
    "GITHUB_RUN_ATTEMPT",
    "GITHUB_RUN_ID",
    "GITHUB_RUN_NUMBER",
    "GITHUB_SERVER_URL",
    "GITHUB_SHA",
    "GITHUB_TRIGGERING_ACTOR",
    "GITHUB_WORKFLOW",
    "CI_COMMIT_REF_NAME",
    "CI_COMMIT_SHA",
    "CI_JOB_ID",
    "CI_JOB_NAME",
    "CI_MERGE_REQUEST_IID",
    "CI_PIPELINE_ID",
    "CI_PROJECT_PATH",
    "BUILDKITE_BRANCH",
    "BUILDKITE_BUILD_NUMBER",
    "BUILDKITE_COMMIT",
    "BUILDKITE_JOB_ID",
    "BUILDKITE_PIPELINE_SLUG",
    "BUILD_NUMBER",
    "NODE_NAME",
)


def capture_environment(software: Software, revision: Revision | None) -> Environment:
    """Describe this machine and its CI job. A fact that cannot be read is left out."""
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
        ci={name: os.environ[name] for name in _CI_VARIABLES if os.environ.get(name)},
    )
