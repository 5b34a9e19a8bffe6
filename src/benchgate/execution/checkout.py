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
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import FileLock, Timeout

from benchgate.errors import InfrastructureError

KEPT_CHECKOUTS = 20
KEPT_SECONDS = 12 * 3600

_KEY = re.compile(r"[0-9a-f]{16}")
_GITLINK = "160000 "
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
# Set when benchgate runs from a git hook; they would aim every command at that one repository.
_INHERITED = {
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_WORK_TREE",
}


class _GitError(InfrastructureError):
    def __init__(self, folder: Path, command: str, complaint: str) -> None:
        super().__init__(f"git {command} failed in {folder}: {complaint}")
        self.complaint = complaint


@dataclass(frozen=True)
class _Git:
    folder: Path
    variables: dict[str, str] = field(default_factory=dict)

    def __call__(self, *arguments: str, paths: Iterable[str] = ()) -> str:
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
            )
        except OSError as error:
            raise InfrastructureError(f"cannot run git: {error.strerror}; install it") from None
        if done.returncode:
            raise _GitError(self.folder, arguments[0], done.stderr.decode(errors="replace").strip())
        return os.fsdecode(done.stdout).removesuffix("\n")

    def records(self, command: str, *arguments: str) -> list[str]:
        return self(command, "-z", *arguments).split("\0")[:-1]

    def path(self, name: str) -> Path:
        return self.folder / self("rev-parse", "--git-path", name)

    def using(self, **variables: Path) -> "_Git":
        added = {name: str(path) for name, path in variables.items()}
        return replace(self, variables=self.variables | added)


@dataclass(frozen=True)
class _Layer:
    """The files that one repository adds to a checkout: the top one's, or a submodule's."""

    git: _Git
    tree: str
    prefix: Path


def repository_root(path: Path) -> Path | None:
    """The top of the working tree that holds a file or folder, or None outside one."""
    folder = path if path.is_dir() else path.parent
    try:
        return Path(_Git(folder)("rev-parse", "--show-toplevel"))
    except _GitError as error:
        if re.search("not a git repository|must be run in a work tree", error.complaint):
            return None
        raise


def resolve_sides(root: Path, base: str, head: str | None) -> tuple[str, str | None]:
    """The two commits to compare: the merge base, and head (None for the working tree)."""
    git = _Git(root)
    base_commit = _commit(git, base)
    head_ref = "HEAD" if head is None else head
    head_commit = _commit(git, head_ref)
    try:
        merge_base = git("merge-base", base_commit, head_commit)
    except _GitError:
        advice = _shallow_advice(git) or "choose a base from the same history"
        raise InfrastructureError(
            f'"{base}" and "{head_ref}" have no merge base in {root}; {advice}'
        ) from None
    return merge_base, None if head is None else head_commit


def _commit(git: _Git, ref: str) -> str:
    with contextlib.suppress(_GitError):
        # Two steps, since a suffix would become part of the pattern in a ref like ":/fix".
        found = git("rev-parse", "--verify", "--end-of-options", ref)
        if not found.startswith("^"):
            return git("rev-parse", "--verify", f"{found}^{{commit}}")
    advice = _shallow_advice(git) or "check its spelling, or fetch it"
    raise InfrastructureError(f'"{ref}" is not a commit in {git.folder}; {advice}')


def _shallow_advice(git: _Git) -> str | None:
    if git("rev-parse", "--is-shallow-repository") != "true":
        return None
    return "this clone is shallow: run `git fetch --unshallow`, or set fetch-depth: 0 in CI"


def check_out(
    root: Path,
    commit: str | None,
    cache: Path,
    build: Callable[[Path], None] | None,
    build_key: str,
) -> Path:
    """A built folder under ``cache`` with a commit's files, or for None the working tree's.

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
                layers = list(_working_layers(_Git(root), Path(), cache, scratch))
            else:
                layers = list(_commit_layers(_Git(root), commit, Path()))
            content = [(str(layer.prefix), layer.tree) for layer in layers]
            identity = json.dumps([content, build is not None, build_key])
            folder = cache / hashlib.sha256(identity.encode()).hexdigest()[:16]
            with _lock(folder):
                if not (_marker(folder).exists() and folder.is_dir()):
                    _create(folder, layers, scratch, build)
                _marker(folder).touch()
        _prune(cache)
    except OSError as error:
        raise InfrastructureError(f"cannot check out into {cache}: {error}") from error
    return folder


def _commit_layers(git: _Git, commit: str, prefix: Path) -> Iterator[_Layer]:
    try:
        tree = git("rev-parse", "--verify", "--end-of-options", f"{commit}^{{tree}}")
    except _GitError:
        raise InfrastructureError(f"{git.folder} lacks commit {commit}; fetch it there") from None
    yield _Layer(git, tree, prefix)
    for path, pinned in _gitlinks(git, tree):
        if submodule := _submodule(git, tree, path):
            yield from _commit_layers(submodule, pinned, prefix / path)


def _gitlinks(git: _Git, tree: str) -> Iterator[tuple[str, str]]:
    for record in git.records("ls-tree", "-r", "-d", "--full-tree", tree):
        if record.startswith(_GITLINK):
            details, _, path = record.partition("\t")
            yield path, details.split()[2]


def _submodule(git: _Git, tree: str, path: str) -> _Git | None:
    if (git.folder / path / ".git").exists():
        return _Git(git.folder / path)
    # One that has since been moved or removed still has its objects, filed under its name.
    with contextlib.suppress(_GitError):
        for record in git.records("config", "--blob", f"{tree}:.gitmodules", "--list"):
            if named := re.fullmatch(rf"submodule\.(.+)\.path\n{re.escape(path)}", record):
                kept = git.path("modules") / named[1]
                if ".." not in named[1] and (kept / "HEAD").exists():
                    return _Git(kept).using(GIT_DIR=kept, GIT_WORK_TREE=kept)
    return None


def _working_layers(git: _Git, prefix: Path, cache: Path, scratch: Path) -> Iterator[_Layer]:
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
    yield _Layer(git, tree, prefix)
    for path in nested:
        yield from _working_layers(_Git(git.folder / path), prefix / path, cache, scratch)
    for path, pinned in _gitlinks(git, tree):
        if (git.folder / path / ".git").exists():
            yield from _working_layers(_Git(git.folder / path), prefix / path, cache, scratch)
        elif submodule := _submodule(git, tree, path):
            yield from _commit_layers(submodule, pinned, prefix / path)


def _with_scratch_storage(git: _Git, scratch: Path) -> _Git:
    alternates = scratch / "objects" / "info" / "alternates"
    alternates.parent.mkdir(parents=True)
    alternates.write_bytes(os.fsencode(git.path("objects")))
    if (index := git.path("index")).exists():
        # The copy keeps its date: git needs that to notice edits made as the index was written.
        shutil.copy2(index, scratch / "index")
    return git.using(GIT_INDEX_FILE=scratch / "index", GIT_OBJECT_DIRECTORY=scratch / "objects")


def _reveal_hidden_edits(git: _Git) -> None:
    """Git overlooks edits to files marked assume-unchanged or skip-worktree; Python would not."""
    marked = [(line[0], line[2:]) for line in git.records("ls-files", "-v") if line[0] != "H"]
    if assumed := [path for mark, path in marked if mark in "hs"]:
        git("update-index", "--no-assume-unchanged", "-z", "--stdin", paths=assumed)
    if skipped := [path for mark, path in marked if mark in "Ss" and (git.folder / path).exists()]:
        git("update-index", "--no-skip-worktree", "-z", "--stdin", paths=skipped)


def _create(
    folder: Path, layers: list[_Layer], scratch: Path, build: Callable[[Path], None] | None
) -> None:
    _remove(folder)
    try:
        for number, layer in enumerate(layers):
            target = folder / layer.prefix
            target.mkdir(parents=True, exist_ok=True)
            git = layer.git.using(GIT_INDEX_FILE=scratch / f"index-{number}", GIT_WORK_TREE=target)
            git("read-tree", layer.tree)
            git("checkout-index", "--all", "--force", f"--prefix={target}/")
        # An empty repository stops a build's git from climbing up to the user's, whose HEAD
        # would be the wrong commit. One folder serves every commit with these files.
        _Git(folder)("init", "--quiet", "--template=")
        if build is not None:
            build(folder)
    except BaseException:
        with contextlib.suppress(OSError):
            _remove(folder)
        raise


def _marker(folder: Path) -> Path:
    """Exists once the folder is whole and built; its date is that of the last use."""
    return folder.with_suffix(".ready")


def _lock(folder: Path, timeout: float = -1) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), timeout=timeout)


def _last_used(folder: Path) -> float:
    for path in (_marker(folder), folder):
        with contextlib.suppress(FileNotFoundError):
            return path.stat().st_mtime
    return 0.0


def _prune(cache: Path) -> None:
    folders = [path for path in cache.iterdir() if _KEY.fullmatch(path.name)]
    for folder in sorted(folders, key=_last_used, reverse=True)[KEPT_CHECKOUTS:]:
        # A folder that is being built, or that will not go, must not fail this run.
        with contextlib.suppress(Timeout, OSError), _lock(folder, timeout=0):
            if time.time() - _last_used(folder) > KEPT_SECONDS:
                _remove(folder)


def _remove(folder: Path) -> None:
    _marker(folder).unlink(missing_ok=True)
    if not folder.exists():
        return
    # Some builds leave read-only folders, whose files cannot be deleted.
    for parent, children, _ in os.walk(folder):
        for child in children:
            if not Path(parent, child).is_symlink():
                Path(parent, child).chmod(stat.S_IRWXU)
    shutil.rmtree(folder)
