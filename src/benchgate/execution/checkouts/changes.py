"""The files that differ between two checkouts, and how far a change to Python can reach."""

import ast
import filecmp
import os
import re
from pathlib import Path

from benchgate.environment.git import Git
from benchgate.execution.checkouts.copies import Copy
from benchgate.records.acceptance import ACCEPTED_FILE

PROSE = re.compile(
    r".*\.(md|rst)|docs?/.*\.(png|svg|html|css|ipynb)|\.github/.*|\.git\w+|(LICEN[CS]E|NOTICE)[^/]*"
    f"|{re.escape(ACCEPTED_FILE)}"
)
"""Files that affect only a case that opens them."""
_DOCS_AND_TESTS = re.compile(
    r"(.*/)?((docs?|tests?)/.*|test_[^/]*|[^/]*_test\.\w+|conftest\.py|CHANGE[^/]*|README[^/]*)|\..*"
)

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_NOT_THE_PROJECTS = {".git", "__pycache__"}


def changed_files(base: Path, head: Path) -> list[Path]:
    """Return the relative paths of the files that were edited, added or removed."""
    before, after = _files(base), _files(head)
    edited = {name for name in before & after if not _alike(base / name, head / name)}
    return sorted(edited | (before ^ after))


def changed_inputs(base: Copy, head: Copy) -> list[str]:
    """Return the files that head edits or adds, without docs and tests.

    Git names the candidates, since a checkout also holds what earlier benchmarks wrote in it.
    """
    git, commits = Git(base.repository), [each for each in (base.commit, head.commit) if each]
    names = git.records("diff-tree" if head.commit else "diff-index", "-r", "--name-only", *commits)
    if not head.commit:
        names += git.records("ls-files", "--others", "--exclude-standard")
    for name in [name for name in names if (head.folder / name).is_dir()]:  # A submodule.
        inside = changed_files(base.folder / name, head.folder / name)
        names += [f"{name.rstrip('/')}/{file}" for file in inside]
    return sorted(
        name
        for name in set(names)
        if not PROSE.fullmatch(name) and not _DOCS_AND_TESTS.fullmatch(name)
        if (head.folder / name).is_file()
        if not ((base.folder / name).is_file() and _alike(base.folder / name, head.folder / name))
    )


def changes_on_import(base: Path, head: Path) -> bool:
    """Return whether importing two versions of a module could differ even if no function ran."""
    try:
        return _outline(base) != _outline(head)
    except (OSError, SyntaxError, ValueError, RecursionError):
        return True


def _files(root: Path) -> set[Path]:
    found = set()
    for parent, folders, files in os.walk(root):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        folders[:] = set(folders) - _NOT_THE_PROJECTS
        found |= {Path(parent, name).relative_to(root) for name in (*files, *links)}
    return found


def _alike(base: Path, head: Path) -> bool:
    if base.is_symlink() or head.is_symlink():
        return base.is_symlink() == head.is_symlink() and base.readlink() == head.readlink()
    return filecmp.cmp(base, head, shallow=False)


def _outline(file: Path) -> str:
    """Return a module's syntax without docstrings, and without what only a call would run."""
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, _FUNCTIONS):
            node.body = []
        elif isinstance(node, ast.Module | ast.ClassDef):
            node.body = [statement for statement in node.body if not _is_inert(statement)]
    return ast.dump(tree)


def _is_inert(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
