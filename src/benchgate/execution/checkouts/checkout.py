"""Each side's code in a folder of its own, made without touching the user's repository.

Git does the work through a scratch index and a scratch object folder. ``git worktree`` would
register itself in the repository, and ``git archive`` drops what is marked export-ignore.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from benchgate.environment.git import Git, GitError
from benchgate.errors import InfrastructureError, InputError
from benchgate.execution.checkouts.git_trees import GitTree, commit_trees, working_trees

KEPT_CHECKOUTS = 20
KEPT_SECONDS = 12 * 3600

_KEY = re.compile(r"[0-9a-f]{16}")


def repository_root(path: Path) -> Path | None:
    """Return the top of the working tree that holds a file or folder, or None outside one."""
    folder = path if path.is_dir() else path.parent
    try:
        return Path(Git(folder)("rev-parse", "--show-toplevel"))
    except GitError as error:
        if re.search("not a git repository|must be run in a work tree", error.complaint):
            return None
        raise


def resolve_sides(root: Path, base: str, head: str | None) -> tuple[str, str | None]:
    """Return the two commits to compare: the merge base, and head (None for the working tree)."""
    git = Git(root)
    base_commit = _commit(git, base)
    head_ref = "HEAD" if head is None else head
    head_commit = _commit(git, head_ref)
    try:
        merge_base = git("merge-base", base_commit, head_commit)
    except GitError:
        advice = _shallow_advice(git) or "choose a base from the same history"
        raise InfrastructureError(
            f'"{base}" and "{head_ref}" have no merge base in {root}; {advice}'
        ) from None
    return merge_base, None if head is None else head_commit


def commit_path(root: Path, base: str, head: str) -> list[str]:
    """Return the commits from the merge base to head, along first parents where possible."""
    first, last = resolve_sides(root, base, head)
    assert last is not None
    if first == last != _commit(Git(root), base):
        raise backwards_range(base, head)
    listed = Git(root)("rev-list", "--parents", "--ancestry-path", f"{first}..{last}", "--")
    parents = {commit: rest for commit, *rest in map(str.split, listed.splitlines())}
    commits = [last]
    while commits[-1] != first:
        commits.append(next(p for p in parents[commits[-1]] if p in parents or p == first))
    return commits[::-1]


def backwards_range(base: str, head: str) -> InputError:
    return InputError(
        f'no commits lead from "{base}" to "{head}"; --base is the older, and --head the newer'
    )


def _commit(git: Git, ref: str) -> str:
    # A CI checkout has origin/main, and no branch called main.
    if found := git.commit(ref) or git.commit(f"refs/remotes/origin/{ref}"):
        return found
    advice = _shallow_advice(git) or "check its spelling, or fetch it"
    if (usual := {"main": "master", "master": "main"}.get(ref)) and git.commit(usual):
        advice = f'did you mean "{usual}"?'
    raise InfrastructureError(f'"{ref}" is not a commit in {git.folder}; {advice}')


def _shallow_advice(git: Git) -> str | None:
    if git("rev-parse", "--is-shallow-repository") != "true":
        return None
    return "this clone is shallow: run `git fetch --unshallow`, or set fetch-depth: 0 in CI"


def check_out(
    root: Path,
    commit: str | None,
    cache: Path,
    build: Callable[[Path], None] | None,
    build_key: str,
    kept_seconds: float | None = None,
) -> Path:
    """Return a built folder under ``cache`` with a commit's files, or with the working tree's.

    Equal content and ``build_key`` give the same folder, and every folder's path is equally long.
    """
    root, cache = root.resolve(), cache.resolve()
    try:
        cache.mkdir(parents=True, exist_ok=True)
        if not (ignore := cache / ".gitignore").exists():
            ignore.write_text("*\n")
        with tempfile.TemporaryDirectory(prefix="benchgate-git-") as name:
            scratch = Path(name)
            if commit is None:
                trees = list(working_trees(Git(root), Path(), cache, scratch))
            else:
                trees = list(commit_trees(Git(root), commit, Path()))
            content = [(str(tree.prefix), tree.id) for tree in trees]
            identity = json.dumps([content, build is not None, build_key])
            folder = cache / hashlib.sha256(identity.encode()).hexdigest()[:16]
            with _lock(folder):
                if not (_marker(folder).exists() and folder.is_dir()):
                    _create(folder, trees, scratch, build)
                _marker(folder).touch()
        _prune(cache, KEPT_SECONDS if kept_seconds is None else kept_seconds)
    except OSError as error:
        raise InfrastructureError(f"cannot check out into {cache}: {error}") from error
    return folder


def _create(
    folder: Path, trees: list[GitTree], scratch: Path, build: Callable[[Path], None] | None
) -> None:
    _remove(folder)
    try:
        for number, tree in enumerate(trees):
            target = folder / tree.prefix
            target.mkdir(parents=True, exist_ok=True)
            git = tree.git.using(GIT_INDEX_FILE=scratch / f"index-{number}", GIT_WORK_TREE=target)
            git("read-tree", tree.id)
            git("checkout-index", "--all", "--force", f"--prefix={target}/")
        # Make it an empty repository, so that a build's git does not climb up to the user's, whose
        # HEAD would be the wrong commit. One folder serves every commit with these files.
        Git(folder)("init", "--quiet", "--template=")
        if build is not None:
            build(folder)
    except BaseException:
        with contextlib.suppress(OSError):
            _remove(folder)
        raise


def _marker(folder: Path) -> Path:
    """Return the file that exists once the folder is whole and built, dated at its last use."""
    return folder.with_suffix(".ready")


def _lock(folder: Path, timeout: float = -1) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), timeout=timeout)


def _last_used(folder: Path) -> float:
    for path in (_marker(folder), folder):
        with contextlib.suppress(FileNotFoundError):
            return path.stat().st_mtime
    return 0.0


def _prune(cache: Path, kept_seconds: float) -> None:
    """Delete the least recently used checkouts, beyond those that are kept."""
    folders = [path for path in cache.iterdir() if _KEY.fullmatch(path.name)]
    for folder in sorted(folders, key=_last_used, reverse=True)[KEPT_CHECKOUTS:]:
        # Pass over a folder that is being built or cannot be deleted; it must not fail this run.
        with contextlib.suppress(Timeout, OSError), _lock(folder, timeout=0):
            if time.time() - _last_used(folder) > kept_seconds:
                _remove(folder)


def _remove(folder: Path) -> None:
    _marker(folder).unlink(missing_ok=True)
    if not folder.exists():
        return
    # Make the folders writable first, as some builds leave read-only ones.
    for parent, children, _ in os.walk(folder):
        for child in children:
            if not Path(parent, child).is_symlink():
                Path(parent, child).chmod(stat.S_IRWXU)
    shutil.rmtree(folder)
