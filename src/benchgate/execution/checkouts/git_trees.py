"""The git trees that make up a commit or a working tree, submodules included."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchgate.environment.git import Git, GitError
from benchgate.errors import InfrastructureError

_GITLINK = "160000 "


@dataclass(frozen=True)
class GitTree:
    """The files that one repository adds to a checkout: the top one's, or a submodule's."""

    git: Git
    id: str
    prefix: Path


def commit_trees(git: Git, commit: str, prefix: Path) -> Iterator[GitTree]:
    """Yield a commit's tree, and those of its submodules at their pinned commits."""
    try:
        tree = git("rev-parse", "--verify", "--end-of-options", f"{commit}^{{tree}}")
    except GitError:
        raise InfrastructureError(f"{git.folder} lacks commit {commit}; fetch it there") from None
    yield GitTree(git, tree, prefix)
    for path, pinned in _gitlinks(git, tree):
        if submodule := _submodule(git, tree, path):
            yield from commit_trees(submodule, pinned, prefix / path)


def _gitlinks(git: Git, tree: str) -> Iterator[tuple[str, str]]:
    for record in git.records("ls-tree", "-r", "-d", "--full-tree", tree):
        if record.startswith(_GITLINK):
            details, _, path = record.partition("\t")
            yield path, details.split()[2]


def _submodule(git: Git, tree: str, path: str) -> Git | None:
    if (git.folder / path / ".git").exists():
        return Git(git.folder / path)
    # A submodule that has been moved or removed still has its objects, filed under its name.
    with contextlib.suppress(GitError):
        for record in git.records("config", "--blob", f"{tree}:.gitmodules", "--list"):
            if named := re.fullmatch(rf"submodule\.(.+)\.path\n{re.escape(path)}", record):
                kept = git.path("modules") / named[1]
                if ".." not in named[1] and (kept / "HEAD").exists():
                    return Git(kept).using(GIT_DIR=kept, GIT_WORK_TREE=kept)
    return None


def working_trees(git: Git, prefix: Path, cache: Path, scratch: Path) -> Iterator[GitTree]:
    """Yield trees of the working files, edits and untracked ones included, written to scratch."""
    git = _with_scratch_storage(git, Path(tempfile.mkdtemp(dir=scratch)))
    _reveal_hidden_edits(git)
    git("add", "--update")
    untracked = [
        path
        for path in git.records(
            "ls-files", "--others", "--exclude-standard", "-x", ".benchgate", "-x", "__pycache__"
        )
        if not (git.folder / path).is_relative_to(cache)
    ]
    # Git lists an untracked repository as its folder, with a slash.
    nested = [path for path in untracked if path.endswith("/")]
    if files := [path for path in untracked if not path.endswith("/")]:
        git("update-index", "--add", "--remove", "-z", "--stdin", paths=files)
    tree = git("write-tree")
    yield GitTree(git, tree, prefix)
    for path in nested:
        yield from working_trees(Git(git.folder / path), prefix / path, cache, scratch)
    for path, pinned in _gitlinks(git, tree):
        if (git.folder / path / ".git").exists():
            yield from working_trees(Git(git.folder / path), prefix / path, cache, scratch)
        elif submodule := _submodule(git, tree, path):
            yield from commit_trees(submodule, pinned, prefix / path)


def _with_scratch_storage(git: Git, scratch: Path) -> Git:
    alternates = scratch / "objects" / "info" / "alternates"
    alternates.parent.mkdir(parents=True)
    alternates.write_bytes(os.fsencode(git.path("objects")))
    if (index := git.path("index")).exists():
        # Copy the index with its date, which git needs to notice edits made as it was written.
        shutil.copy2(index, scratch / "index")
    return git.using(GIT_INDEX_FILE=scratch / "index", GIT_OBJECT_DIRECTORY=scratch / "objects")


def _reveal_hidden_edits(git: Git) -> None:
    """Clear the marks assume-unchanged and skip-worktree, under which git overlooks edits."""
    marked = [(line[0], line[2:]) for line in git.records("ls-files", "-v") if line[0] != "H"]
    if assumed := [path for mark, path in marked if mark in "hs"]:
        git("update-index", "--no-assume-unchanged", "-z", "--stdin", paths=assumed)
    if skipped := [path for mark, path in marked if mark in "Ss" and (git.folder / path).exists()]:
        git("update-index", "--no-skip-worktree", "-z", "--stdin", paths=skipped)
