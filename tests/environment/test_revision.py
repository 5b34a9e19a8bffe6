import os
import subprocess

import pytest

from benchgate.environment.revision import read_revision
from benchgate.records.environment import Revision


@pytest.fixture
def git(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_AUTHOR_DATE", "1600000000 +0000")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "1700000000 +0000")

    def run(*arguments):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    run("init", "-q", "-b", "trunk")
    (tmp_path / "model.py").write_text("one")
    run("add", "model.py")
    run("commit", "-qm", "Start")
    return run


def test_a_revision_has_the_committers_date(git, tmp_path):
    expected = Revision(git("rev-parse", "HEAD"), 1700000000, False, "trunk", None)
    assert read_revision(tmp_path) == expected


def test_only_tracked_files_make_a_checkout_dirty(git, tmp_path):
    (tmp_path / "notes.txt").write_text("untracked")
    assert not read_revision(tmp_path).dirty
    (tmp_path / "model.py").write_text("three")
    assert read_revision(tmp_path).dirty


def test_a_detached_head_has_no_branch(git, tmp_path):
    git("checkout", "-q", "--detach")
    assert read_revision(tmp_path).branch is None


def test_the_index_is_left_alone(git, tmp_path):
    os.utime(tmp_path / "model.py", (1, 1))
    before = (tmp_path / ".git/index").read_bytes()
    assert not read_revision(tmp_path).dirty
    assert (tmp_path / ".git/index").read_bytes() == before


def test_a_git_hooks_variables_do_not_redirect_the_question(git, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    assert read_revision(tmp_path).branch == "trunk"


@pytest.mark.parametrize(
    ("url", "repository"),
    [
        ("git@github.com:o/r.git", "o/r"),
        ("https://user:hunter2@github.com/o/r.git", "o/r"),
        ("https://user:hun/t@er2@github.com/o/r/", "o/r"),
        ("https://github.com/o/r.git?token=hunter2", "o/r"),
        ("ssh://git@example.com:2222/group/sub/r.git", "group/sub/r"),
        ("/srv/git/r.git", None),
        ("file:///srv/git/r.git", None),
    ],
)
def test_the_repository_is_named_without_credentials(git, tmp_path, url, repository):
    git("remote", "add", "fork", "git@github.com:other/fork.git")
    git("remote", "add", "origin", url)
    assert read_revision(tmp_path).repository == repository


def test_there_is_no_revision_without_a_commit(tmp_path):
    assert read_revision(tmp_path / "missing") is None
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    assert read_revision(tmp_path) is None
