"""Running git, unaffected by the user's hooks and settings."""

import contextlib
import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchgate.errors import InfrastructureError

_SECONDS = 3600
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.looseCompression=0",
    "core.safecrlf=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",  # A split index writes its shared half into the repository.
    "submodule.recurse=false",
)
# Removed from git's environment. A hook sets them, and they aim every command at its repository.
_INHERITED = {
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_WORK_TREE",
}


class GitError(InfrastructureError):
    def __init__(self, folder: Path, command: str, complaint: str) -> None:
        super().__init__(f"git {command} failed in {folder}: {complaint}")
        self.complaint = complaint


@dataclass(frozen=True)
class Git:
    folder: Path
    variables: dict[str, str] = field(default_factory=dict)

    def __call__(self, *arguments: str, paths: Iterable[str] = ()) -> str:
        """Run git and return its output. ``paths`` go to its standard input, ended by NULs."""
        env = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        try:
            done = subprocess.run(
                ["git", "-C", str(self.folder), *settings, *arguments],
                env=env | self.variables,
                input=os.fsencode("".join(f"{path}\0" for path in paths)),
                capture_output=True,
                check=False,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise GitError(self.folder, arguments[0], f"no answer in {_SECONDS} s") from None
        except OSError as error:
            raise InfrastructureError(f"cannot run git: {error.strerror}; install it") from None
        if done.returncode:
            raise GitError(self.folder, arguments[0], done.stderr.decode(errors="replace").strip())
        return os.fsdecode(done.stdout).removesuffix("\n")

    def records(self, command: str, *arguments: str) -> list[str]:
        """Run a command with ``-z``, and return the items that it prints."""
        return self(command, "-z", *arguments).split("\0")[:-1]

    def commit(self, ref: str) -> str | None:
        """Return the hash of the commit that a ref names, or None if it names none."""
        with contextlib.suppress(GitError):
            # Resolve it before adding ^{commit}, which a ref like ":/fix" would take as its own.
            found = self("rev-parse", "--verify", "--end-of-options", ref)
            if not found.startswith("^"):
                return self("rev-parse", "--verify", f"{found}^{{commit}}")
        return None

    def is_ancestor(self, older: str, newer: str) -> bool:
        """Return whether ``newer`` has ``older`` in its history. An unknown commit is in none."""
        with contextlib.suppress(GitError):
            self("merge-base", "--is-ancestor", "--end-of-options", older, newer)
            return True
        return False

    def path(self, name: str) -> Path:
        """Return where the repository keeps one of its own files, such as ``index``."""
        return self.folder / self("rev-parse", "--git-path", name)

    def using(self, **variables: Path) -> "Git":
        """Return a copy that also sets these environment variables."""
        added = {name: str(path) for name, path in variables.items()}
        return replace(self, variables=self.variables | added)
