"""A machine's own clone of the deployed repository. Reading it runs none of its code."""

import contextlib
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from benchgate.disk import home
from benchgate.environment.git import Git, GitError
from benchgate.errors import InfrastructureError, InputError
from benchgate.records.limits import MAX_SUITE_BYTES, MIB

_LOCK_SECONDS = 2 * 3600
_BRANCHES = ("+refs/heads/*:refs/heads/*", "+refs/heads/*:refs/remotes/origin/*")
_FETCHABLE = re.compile(r"refs/[\w./-]+|[0-9a-f]{40}|[0-9a-f]{64}")
"""The refs that may be fetched by name. Other text could be a git option or a refspec."""


def check_repository(folder: Path) -> None:
    try:
        Git(Path())("ls-remote", "--exit-code", "--heads", "--", str(folder))
    except GitError:
        raise InputError(f"{folder} is not the top of a git repository with a commit") from None


class Clone:
    def __init__(self, url: str, workers_home: Path | None = None) -> None:
        self.url = url
        name = hashlib.sha256(url.encode()).hexdigest()[:16]
        self.folder = (workers_home or home()) / "clones" / name
        self._git = Git(self.folder)

    @contextlib.contextmanager
    def updated(self) -> Iterator["Clone"]:
        """Fetch every branch and tag, and keep other runs from moving them meanwhile."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder.with_suffix(".lock")).acquire(_LOCK_SECONDS)
        except Timeout:
            raise InfrastructureError(f"another run is still fetching {self.url}") from None
        with lock:
            # Remove the lock files left by a git that was killed when its run was cancelled.
            for stale in (self.folder / ".git").rglob("*.lock"):
                stale.unlink()
            self._git("init", "--quiet", "--template=")
            self._git("config", "--", "remote.origin.url", self.url)
            # Run git's garbage collection in the foreground, where it cannot disturb measuring.
            self._git("config", "gc.autoDetach", "false")
            try:
                self._fetch("--prune", "--", "origin", *_BRANCHES, "+refs/tags/*:refs/tags/*")
            except GitError as error:
                raise InfrastructureError(f"cannot fetch {self.url}: {error.complaint}") from None
            yield self

    def follow(self, branch: str) -> str:
        """Point ``HEAD`` at this branch, or else at the default one, and return its name."""
        if not branch:
            listing = self._git("ls-remote", "--symref", "origin", "HEAD")
            named = re.match(r"ref: refs/heads/(.+)\tHEAD", listing)
            if named is None:
                raise InputError(f"{self.url} has no default branch; set branch in the deployment")
            branch = named[1]
        if not self.has_branch(branch):
            raise InputError(f'{self.url} has no branch "{branch}"; correct the deployment')
        self._git("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        return branch

    def has_branch(self, name: str) -> bool:
        return f"refs/heads/{name}" in self._git("for-each-ref", "--format=%(refname)").split()

    def commit(self, ref: str) -> str:
        """Return the hash of the ref's commit, fetching it if no branch or tag has it."""
        if found := self._git.commit(ref):
            return found
        if _FETCHABLE.fullmatch(ref):
            with contextlib.suppress(GitError):
                self._fetch("--", "origin", ref)
                return self._git("rev-parse", "--verify", "FETCH_HEAD^{commit}")
        raise InputError(f'"{ref}" is not a commit in {self.url}; check its spelling, or push it')

    def first_parent(self, commit: str) -> str:
        parents = self._git("log", "-1", "--no-show-signature", "--format=%P", commit).split()
        if not parents:
            raise InputError(f"{commit[:12]} is the first commit, so nothing comes before it")
        return parents[0]

    def files(self, commit: str) -> list[str]:
        return self._git.records("ls-tree", "-r", "--name-only", "--full-tree", commit)

    def copy_file(self, commit: str, path: str, folder: Path) -> Path | None:
        """Write a commit's file into ``folder``, under its own name, if the commit has it."""
        # The "./" keeps git from reading a leading colon as pathspec magic.
        listed = self._git.records("ls-tree", "--long", "--full-tree", commit, "--", f"./{path}")
        details, _, found = (listed or [""])[0].partition("\t")
        if found != path:
            return None
        mode, _, blob, size = details.split()
        if not mode.startswith("100"):
            raise InputError(f'the suite "{path}" must be a file, not a link or a folder')
        copy = folder / Path(path).name
        if copy.suffix != ".py" and int(size) > MAX_SUITE_BYTES:
            most = f"{MAX_SUITE_BYTES // MIB} MiB"
            raise InputError(f"{path}: a suite file may hold at most {most}; split it")
        text = "" if copy.suffix == ".py" else self._git("cat-file", "blob", blob)
        copy.write_text(text, errors="surrogateescape", newline="")
        return copy

    def most_ranks(self, commit: str, folder: str) -> int:
        """Return the largest number that a folder's Python files give as ``ranks``, or 0."""
        pattern = r"\branks *= *[[(]?[0-9][0-9, ]*"
        files = f":(glob){folder}/**/*.py".replace(")./", ")")
        try:
            found = self._git("grep", "-hoE", pattern, commit, "--", files)
        except GitError:  # git grep fails if nothing matches.
            return 0
        return max(map(int, re.findall(r"\b\d{1,2}\b", found)), default=0)

    def fetch_submodules(self, commit: str) -> None:
        """Fetch the commit's submodules into the clone, from which checkouts take their files."""
        if self._git("ls-tree", commit, "--", ".gitmodules"):
            self._git("checkout", "--quiet", "--force", "--detach", commit)
            self._git("submodule", "sync", "--quiet", "--recursive")
            self._git("submodule", "update", "--quiet", "--init", "--recursive", "--force")

    def _fetch(self, *arguments: str) -> None:
        self._git("fetch", "--quiet", "--update-head-ok", "--no-recurse-submodules", *arguments)
