"""The commit that a checkout holds."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from benchgate.environment.git import Git
from benchgate.errors import InfrastructureError
from benchgate.records.environment import Revision

_REMOTE = re.compile(r"(?:\w[\w+.-]*://[^/]+/|[^/:]+:(?!//))(?P<path>[^?#]*)")
_HOST = re.compile(r"(?:\w[\w+.-]*://)?(?:.*@)?([A-Za-z\d-]+(?:\.[A-Za-z\d-]+)+)[:/]")


def read_revision(path: Path, at: str | None = None) -> Revision | None:
    """Describe the working tree, or the commit whose hash is ``at``.

    Return None outside a repository, before its first commit, or without git.
    """
    head = _git(path, "log", "-1", "--no-show-signature", "--format=%H %ct", at or "HEAD", "--")
    if not head:
        return None
    commit, committed_at = head.split()
    remotes = (_git(path, "remote") or "").split()
    remote = "origin" if "origin" in remotes else next(iter(remotes), None)
    url = _git(path, "config", "--get", f"remote.{remote}.url") if remote else None
    return Revision(
        commit=commit,
        committed_at=int(committed_at),
        # A tree whose state cannot be read counts as dirty, so it never passes for the commit.
        dirty=not at and _git(path, "status", "--porcelain", "--untracked-files=no") != "",
        branch=None if at else _git(path, "branch", "--show-current") or None,
        repository=(repository := _repository(url or "")),
        host=found[1] if repository and (found := _HOST.match(url or "")) else None,
    )


def _repository(url: str) -> str | None:
    """Return the path of a remote's URL, such as ``owner/name``, or None for a local one."""
    # Remove credentials up to the last @, as a password may hold any character.
    match = _REMOTE.match(re.sub(r"(?<=://).*@", "", url))
    if match is None or "@" in match["path"] or url.startswith("file:"):
        return None
    return match["path"].strip("/").removesuffix(".git") or None


def _git(path: Path, *arguments: str) -> str | None:
    try:
        return os.fsencode(Git(path)(*arguments)).decode(errors="replace").strip()
    except InfrastructureError:
        return None


def ancestry(path: Path, commits: Iterable[str]) -> list[str]:
    """Return those of ``commits`` that the repository has and their ancestors, oldest first."""
    hashes = [commit for commit in commits if re.fullmatch(r"[0-9a-f]{40,64}", commit)]
    options = ("--date-order", "--reverse", "--ignore-missing")
    return (_git(path, "rev-list", *options, *hashes, "--") or "").split() if hashes else []
