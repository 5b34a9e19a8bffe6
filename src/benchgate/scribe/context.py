"""The fields that say which commit and CI job an entry comes from. Standard library only."""

import subprocess
from collections.abc import Mapping

_TEXT_FIELDS = {
    "github_ref": "GITHUB_REF",
    "github_run_id": "GITHUB_RUN_ID",
    "github_run_attempt": "GITHUB_RUN_ATTEMPT",
    "github_run_number_str": "GITHUB_RUN_NUMBER",
    "github_triggering_actor": "GITHUB_TRIGGERING_ACTOR",
}


def github_fields(environ: Mapping[str, str]) -> dict[str, str | bool]:
    fields: dict[str, str | bool] = {
        field: environ[variable]
        for field, variable in _TEXT_FIELDS.items()
        if environ.get(variable)
    }
    if job := environ.get("JOB_NAME") or environ.get("GITHUB_JOB"):
        fields["github_job"] = job
    if protected := environ.get("GITHUB_REF_PROTECTED"):
        fields["github_ref_protected"] = protected.lower() == "true"
    return fields


def commit_fields(named: str | None) -> dict[str, str | int]:
    """Return the hash and date of the named commit, or of HEAD. One that git lacks has no date."""
    command = ["git", "log", "-1", "--no-show-signature", "--format=%H %ct", "--end-of-options"]
    try:
        commit, date = subprocess.run(
            [*command, named or "HEAD", "--"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=30,
            check=True,
        ).stdout.split()
    except (OSError, subprocess.SubprocessError, ValueError):
        return {"commit_sha": named} if named else {}
    return {"commit_sha": named or commit, "commit_date": int(date)}
