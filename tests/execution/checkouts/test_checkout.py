import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchgate.errors import InfrastructureError
from benchgate.execution.checkouts import checkout
from benchgate.execution.checkouts.checkout import check_out, repository_root, resolve_sides


def git(folder, *arguments):
    settings = ["user.name=T", "user.email=t@example.invalid", "protocol.file.allow=always"]
    argv = ["git", *(word for each in settings for word in ("-c", each)), *map(str, arguments)]
    return subprocess.check_output(argv, cwd=folder, text=True, stderr=subprocess.PIPE).strip()


def commit(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", "change")
    return git(folder, "rev-parse", "HEAD")


def new_repository(folder, files):
    folder.mkdir()
    git(folder, "init", "-b", "main")
    commit(folder, files)
    return folder


def contents(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {str(path): (folder / path).read_text() for path in paths if ".git" not in path.parts}


def take(repo, ref, build=None, key=""):
    return check_out(repo, ref, repo / "cache", build, key)


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return new_repository(tmp_path / "my repö", {"lib.py": "old", "pkg/gone.py": "gone"})


def test_the_root_is_found_from_a_file_and_not_outside_a_repository(repo, tmp_path):
    assert repository_root(repo / "pkg" / "gone.py") == repo
    assert repository_root(tmp_path) is None


def test_base_is_the_merge_base(repo):
    fork = git(repo, "rev-parse", "HEAD")
    commit(repo, {"lib.py": "main moved on"})
    git(repo, "checkout", "-b", "topic", fork)
    head = commit(repo, {"lib.py": "topic"})
    git(repo, "tag", "-a", "v1", "-m", "v1")
    assert resolve_sides(repo, "main", None) == (fork, None)
    assert resolve_sides(repo, "main", "v1") == (fork, head)


def test_a_ref_that_starts_with_a_dash_is_a_ref(repo):
    git(repo, "update-ref", "refs/heads/--all", "HEAD")
    assert resolve_sides(repo, "--all", None)[0] == git(repo, "rev-parse", "HEAD")


@pytest.mark.parametrize("ref", ["nope", "--help", "", "^HEAD", "HEAD:lib.py", "0" * 40])
def test_an_unknown_ref_is_an_infrastructure_error(repo, ref):
    with pytest.raises(InfrastructureError, match="is not a commit"):
        resolve_sides(repo, ref, None)


def test_a_shallow_clone_is_named_as_the_cause(repo, tmp_path):
    git(repo, "branch", "old")
    commit(repo, {"lib.py": "new"})
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", repo.as_uri(), "shallow")
    with pytest.raises(InfrastructureError, match=r"no merge base.*shallow"):
        resolve_sides(tmp_path / "shallow", "origin/old", None)


def test_a_commit_keeps_export_ignored_files_links_and_modes(repo):
    (repo / "link").symlink_to("lib.py")
    (repo / "lib.py").chmod(0o755)
    head = commit(repo, {".gitattributes": "lib.py export-ignore\n"})
    (repo / "lib.py").write_text("edited")
    folder = take(repo, head)
    assert (folder / "lib.py").read_text() == "old"
    assert (folder / "link").is_symlink()
    assert os.access(folder / "lib.py", os.X_OK)


def test_a_snapshot_holds_edits_deletions_and_untracked_files(repo):
    commit(repo, {".gitignore": "*.log"})
    (repo / "lib.py").write_text("new")
    (repo / "pkg/gone.py").unlink()
    (repo / ".benchgate").mkdir()
    for name in ("-né w\n.py", "noise.log", ".benchgate/journal"):
        (repo / name).write_text("x")
    new_repository(repo / "vendored", {"v.py": "v"})
    expected = {".gitignore": "*.log", "lib.py": "new", "-né w\n.py": "x", "vendored/v.py": "v"}
    assert contents(take(repo, None)) == expected


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_snapshot_holds_edits_that_git_was_told_to_overlook(repo, flag):
    git(repo, "update-index", flag, "lib.py")
    (repo / "lib.py").write_text("edited")
    assert contents(take(repo, None))["lib.py"] == "edited"


def test_a_linked_worktree_and_a_hooks_variables_do_not_mislead(repo, tmp_path, monkeypatch):
    git(repo, "worktree", "add", tmp_path / "linked")
    (tmp_path / "linked/lib.py").write_text("linked")
    monkeypatch.setenv("GIT_DIR", str(repo / ".git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(repo))
    assert contents(take(tmp_path / "linked", None))["lib.py"] == "linked"


def test_the_repository_is_untouched_and_no_hook_runs(repo, tmp_path):
    git(repo, "config", "core.splitIndex", "true")
    (repo / ".git/hooks").mkdir(exist_ok=True)
    for name in ("post-index-change", "post-checkout", "reference-transaction"):
        (repo / ".git/hooks" / name).write_text(f"#!/bin/sh\ntouch '{tmp_path}/hooked'\n")
        (repo / ".git/hooks" / name).chmod(0o755)
    (repo / "lib.py").write_text("edited")
    (repo / "new.py").write_text("new")

    def state():
        return {path: path.read_bytes() for path in repo.rglob("*") if path.is_file()}

    before = state()
    for ref in ("HEAD", None):
        check_out(repo, ref, tmp_path / "cache", None, "")
    assert state() == before
    assert not (tmp_path / "hooked").exists()


def test_equal_content_is_built_once_at_its_final_path(repo):
    built = []
    first = take(repo, "HEAD", built.append)
    assert take(repo, commit(repo, {}), built.append) == take(repo, None, built.append) == first
    other_key = take(repo, None, built.append, "another command")
    (repo / "lib.py").write_text("new")
    edited = take(repo, None, built.append)
    assert built == [first, other_key, edited]
    assert len(set(built)) == 3
    assert len({len(str(folder)) for folder in built}) == 1


@pytest.mark.parametrize("failure", [InfrastructureError, KeyboardInterrupt])
def test_a_failed_build_is_not_cached(repo, failure):
    def fail(folder):
        (folder / "half.o").touch()
        raise failure

    with pytest.raises(failure):
        take(repo, "HEAD", fail)
    built = []
    assert "half.o" not in contents(take(repo, "HEAD", built.append))
    assert len(built) == 1


def test_what_a_killed_run_left_is_made_again(repo):
    folder = take(repo, "HEAD")
    folder.with_suffix(".ready").unlink()
    (folder / "half.o").touch()
    assert "half.o" not in contents(take(repo, "HEAD"))


def test_concurrent_runs_share_one_build(repo):
    built = []

    def build(folder):
        time.sleep(0.2)
        built.append(folder)

    with ThreadPoolExecutor(3) as pool:
        folders = set(pool.map(lambda _: take(repo, "HEAD", build), range(3)))
    assert built == list(folders)


def test_git_inside_a_checkout_does_not_describe_the_users_repository(repo):
    folder = take(repo, "HEAD")
    assert git(folder, "rev-parse", "--show-toplevel") == str(folder)
    with pytest.raises(subprocess.CalledProcessError):
        git(folder, "rev-parse", "HEAD")
    assert git(repo, "status", "--porcelain") == ""


def test_each_side_has_its_own_state_of_a_submodule(repo, tmp_path):
    git(repo, "submodule", "add", new_repository(tmp_path / "dep", {"d.py": "1"}), "third/dep")
    base = commit(repo, {})
    commit(repo / "third/dep", {"d.py": "2"})
    assert contents(take(repo, None))["third/dep/d.py"] == "2"
    (repo / "third/dep/d.py").write_text("edited")
    assert contents(take(repo, None))["third/dep/d.py"] == "edited"
    assert contents(take(repo, base))["third/dep/d.py"] == "1"
    git(repo, "rm", "-f", "third/dep")
    assert "third/dep/d.py" not in contents(take(repo, None))
    assert contents(take(repo, base, key="afresh"))["third/dep/d.py"] == "1"


def test_a_submodule_that_was_never_initialised_is_an_empty_folder(repo, tmp_path):
    git(repo, "submodule", "add", new_repository(tmp_path / "dep", {"d.py": "1"}), "dep")
    commit(repo, {})
    git(tmp_path, "clone", repo, "clone")
    for ref in ("HEAD", None):
        assert list((take(tmp_path / "clone", ref) / "dep").iterdir()) == []


def test_only_old_checkouts_beyond_the_limit_are_pruned(repo, monkeypatch):
    monkeypatch.setattr(checkout, "KEPT_CHECKOUTS", 2)
    folders = [take(repo, "HEAD", key=key) for key in "abcd"]
    assert all(folder.exists() for folder in folders)
    for folder in folders[:2]:
        os.utime(folder.with_suffix(".ready"), (1, 1))
    take(repo, "HEAD", key="a")
    assert [folder.exists() for folder in folders] == [True, False, True, True]
