"""The event that started a job of GitHub Actions."""

import json
import os
from pathlib import Path
from typing import Any

from benchgate.errors import InputError


def read_event() -> dict[str, Any]:
    """Return the event's payload, which is empty outside Actions."""
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        return {}
    try:
        return dict(json.loads(Path(path).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise InputError(f"GITHUB_EVENT_PATH names {path}, which is no event's JSON") from None


def real_head(commit: str, pull_request: int) -> str:
    """Return the pull request's own head if ``commit`` is the merge that Actions checks out."""
    if commit != os.environ.get("GITHUB_SHA"):
        return commit
    found = read_event().get("pull_request") or {}
    return str(found["head"]["sha"]) if found.get("number") == pull_request else commit
