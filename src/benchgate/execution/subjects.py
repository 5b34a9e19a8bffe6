"""What each side runs: an interpreter, a copy of the code, and that copy's suite."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import benchgate.configs
from benchgate.environment.revision import read_revision
from benchgate.errors import InputError
from benchgate.execution.build import run_build
from benchgate.execution.checkout import check_out, repository_root, resolve_sides
from benchgate.execution.layout import import_paths, shared_paths, top_level_names
from benchgate.execution.variables import benchmark_variables
from benchgate.execution.workspace import Workspace, home
from benchgate.harness.imports import Code
from benchgate.records.environment import Revision
from benchgate.records.job import Sides
from benchgate.records.result import Side
from benchgate.records.suite import Suite
from benchgate.suite.loading import load_suite

_BUILD_SECONDS = 4 * 3600
_IN_EVERY_PARENT = {"torch", "functorch", "numpy", "sympy", "triton"}


@dataclass(frozen=True)
class Subject:
    python: str
    code: Code
    revision: Revision | None
    suite: Suite | None
    """Base has None if it has no suite of its own."""
    warnings: tuple[str, ...] = ()

    @property
    def is_our_interpreter(self) -> bool:
        return self.python == sys.executable

    @property
    def parent_paths(self) -> list[str]:
        """A project that is torch, or that torch imports, needs parents of its own."""
        return self.code.import_paths if _IN_EVERY_PARENT & self.code.packages.keys() else []


def find_interpreter(name: str | None) -> str:
    """Keep symbolic links: a virtual environment's interpreter is one."""
    found = shutil.which(name or sys.executable) or shutil.which(f"{name}/bin/python")
    if found is None:
        raise InputError(f'there is no interpreter "{name}"; give a path such as .venv/bin/python')
    return str(Path(found).absolute())


def prepare_subjects(workspace: Workspace) -> dict[Side, Subject]:
    job = workspace.job
    pythons: dict[Side, str] = {"head": find_interpreter(job.python)}
    if job.sides:
        pythons = {
            "base": find_interpreter(job.sides.base_python or job.python),
            "head": find_interpreter(job.sides.head_python or job.python),
        }
        if job.sides.base is not None:
            return _check_out_sides(workspace, job.sides, pythons)
    suite = load_suite(job.suite)
    root = _repository(suite.path) or suite.path.parent
    if suite.build:
        _build(workspace, "head", suite, root)
    paths = [] if is_shipped(suite.path) else import_paths(root, suite.import_paths)
    code = Code(str(root), paths, packages=top_level_names(root, paths, depth=0))
    revision = read_revision(root)
    return {
        side: Subject(python, code, revision, suite if side == "head" else None)
        for side, python in pythons.items()
    }


def is_shipped(path: Path) -> bool:
    return path.resolve().parent == Path(benchgate.configs.__file__).resolve().parent


def _repository(suite: Path) -> Path | None:
    own = None if is_shipped(suite) or not suite.exists() else repository_root(suite.parent)
    return own or repository_root(Path.cwd())


def _check_out_sides(
    workspace: Workspace, sides: Sides, pythons: dict[Side, str]
) -> dict[Side, Subject]:
    assert sides.base is not None
    given = Path(workspace.job.suite)
    root = _repository(given)
    if root is None:
        raise InputError(
            "--base needs a git repository, and neither the suite nor this folder is in one"
        )
    commits = dict(zip(pythons, resolve_sides(root, sides.base, sides.head), strict=True))
    inside = given.relative_to(root) if given.is_relative_to(root) else None
    plain = {side: check_out(root, commits[side], _cache(), None, "") for side in pythons}

    def own_suite(folder: Path) -> Suite | None:
        return load_suite(folder / inside) if inside and (folder / inside).is_file() else None

    head_suite = own_suite(plain["head"]) or load_suite(workspace.job.suite)
    warnings: tuple[str, ...] = ()
    try:
        base_suite = own_suite(plain["base"])
    except InputError as error:
        base_suite = None
        warnings = (f"Removed cases are not listed, as base's suite cannot be read: {error}",)

    # A change to the build is a change to the code, so base is built as its own suite says.
    builders: dict[Side, Suite] = {
        "base": base_suite if base_suite and base_suite.build else head_suite,
        "head": head_suite,
    }
    folders = {
        side: _built(workspace, side, builders[side], root, commits[side], pythons[side])
        or plain[side]
        for side in pythons
    }
    suites: dict[Side, Suite | None] = {
        "base": base_suite and own_suite(folders["base"]),
        "head": (head_suite := own_suite(folders["head"]) or head_suite),
    }
    declared = [*head_suite.import_paths, *(base_suite.import_paths if base_suite else ())]
    shared = shared_paths(head_suite, [folders["head"], root])
    return {
        side: Subject(
            pythons[side],
            _code(folders[side], [*folders.values(), root], declared, shared),
            read_revision(root, commits[side]),
            suites[side],
            warnings if side == "base" else (),
        )
        for side in pythons
    }


def _cache() -> Path:
    return home() / "checkouts"


def _built(
    workspace: Workspace, side: Side, suite: Suite, root: Path, commit: str | None, python: str
) -> Path | None:
    if not suite.build:
        return None
    key = repr((suite.build, sorted(suite.env.items()), python))
    return check_out(root, commit, _cache(), lambda at: _build(workspace, side, suite, at), key)


def _build(workspace: Workspace, side: Side, suite: Suite, folder: Path) -> None:
    job = workspace.job
    named = job.sides and (job.sides.base_python if side == "base" else job.sides.head_python)
    variables = benchmark_variables(suite)
    # So that `python` in the command is the interpreter under test.
    programs = Path(find_interpreter(named or job.python)).parent
    variables["PATH"] = f"{programs}:{variables.get('PATH', '')}"
    run_build(suite.build, folder, variables, workspace.log("build", side), _BUILD_SECONDS)


def _code(own: Path, copies: Sequence[Path], declared: Sequence[str], shared: list[str]) -> Code:
    paths = import_paths(own, declared)
    foreign = [str(copy) for copy in copies if copy != own]
    return Code(str(own), paths, foreign, shared, top_level_names(own, paths, depth=3))
