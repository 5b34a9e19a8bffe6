"""The CI job that a run belongs to."""

from collections.abc import Mapping

# Whole names, never prefixes: GITHUB_TOKEN and CI_JOB_TOKEN sit right beside these.
CI_VARIABLES = (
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


def read_ci(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: environ[name] for name in CI_VARIABLES if environ.get(name)}
