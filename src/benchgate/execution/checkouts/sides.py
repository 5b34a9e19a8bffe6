"""What each side runs: an interpreter, a copy of the code, and that copy's suite."""

import os
import shutil
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import benchgate.configs
from benchgate.environment.revision import read_revision
from benchgate.errors import InputError
from benchgate.execution.checkouts import layout
from benchgate.execution.checkouts.changes import changed_inputs
from benchgate.execution.checkouts.checkout import repository_root, resolve_sides
from benchgate.execution.checkouts.copies import Benchmarks, Copy, build
from benchgate.execution.checkouts.ignored_data import find_ignored
from benchgate.execution.workspace.folder import Workspace
from benchgate.harness.side_code import Code
from benchgate.records.environment import Revision
from benchgate.records.job import Checkout, Job, Sides
from benchgate.records.result import Side
from benchgate.records.suite import Suite
from benchgate.suite import shorthand
from benchgate.suite.loading import load_suite

_IN_EVERY_SERVER = {"torch", "functorch", "numpy", "sympy", "triton"}


@dataclass(frozen=True)
class SideSetup:
    python: str
    code: Code
    revision: Revision | None
    suite: Suite | None
    """None for a base that has no suite of its own."""
    warnings: tuple[str, ...] = ()
    env: dict[str, str] | None = None
    """Base's own ``env``, where head's suite has another."""
    repository: Path | None = None
    """What it was checked out from, if two commits are compared."""

    @property
    def server_key(self) -> tuple[object, ...]:
        """What two sides must have in common to descend from one fork server."""
        return self.python, repr(self.env), *self.server_paths

    @property
    def server_paths(self) -> list[str]:
        """The import paths for its fork servers: none, unless torch imports the project itself."""
        return self.code.import_paths if _IN_EVERY_SERVER & self.code.packages.keys() else []


def find_interpreter(name: str | None) -> str:
    """Return the interpreter's absolute path, with links kept: a virtual environment's is one."""
    found = shutil.which(name or sys.executable) or shutil.which(f"{name}/bin/python")
    if found is None:
        raise InputError(f'there is no interpreter "{name}"; give a path such as .venv/bin/python')
    return str(Path(found).absolute())


def prepare_sides(workspace: Workspace) -> dict[Side, SideSetup]:
    """Check out and build what the job asks for. With no commits named, use the files in place."""
    job = workspace.job
    pythons: dict[Side, str] = {"head": find_interpreter(job.python)}
    if job.sides:
        pythons = {
            "base": find_interpreter(job.sides.base_python or job.python),
            "head": find_interpreter(job.sides.head_python or job.python),
        }
        if job.sides.base is not None:
            return _check_out_sides(workspace, job.sides, pythons)
    elif job.checkout:
        return {"head": _check_out_head(workspace, job.checkout, pythons["head"])}
    suite = load_suite(job.suite)
    root = suite_repository(suite.path) or suite.path.parent
    if suite.build and len(set(pythons.values())) > 1:
        raise InputError("each interpreter needs a build of its own; add --base HEAD")
    if suite.build:
        build(suite, root, pythons["head"], workspace.log("build", "head"))
    paths = [] if is_shipped(suite.path) else layout.import_paths(root, suite.import_paths)
    packages = layout.top_level_names(root, paths, depth=0)
    code = Code(str(root), paths, packages=packages, libraries=_libraries(suite, packages))
    revision = read_revision(root)
    return {
        side: SideSetup(python, code, revision, suite if side == "head" else None)
        for side, python in pythons.items()
    }


def is_shipped(path: Path) -> bool:
    return path.resolve().parent == Path(benchgate.configs.__file__).resolve().parent


def suite_argument(path: Path, start: str | Path | None = None) -> str:
    """Return the SUITE that names this file in a command typed in ``start``, by default here."""
    if is_shipped(path):
        return path.stem
    if named := shorthand.split(path):
        return f"{named[0]}:{os.path.relpath(named[1], start)}"
    relative = os.path.relpath(path, start)
    return f"./{relative}" if relative.startswith("-") else relative


def suite_repository(suite: Path) -> Path | None:
    """Return the repository that holds the suite's file, or else the current folder's."""
    is_here = not is_shipped(suite) and shorthand.exists(suite)
    own = repository_root(suite.parent) if is_here else None
    return own or repository_root(Path.cwd())


def require_repository(suite: Path, what: str) -> Path:
    if (root := suite_repository(suite)) is None:
        raise InputError(
            f"{what} needs a git repository, and neither the suite nor this folder is in one"
        )
    return root


def _laid_over(job: Job, root: Path) -> Benchmarks | None:
    return Benchmarks.of(root, Path(job.suite)) if job.current_benchmarks else None


def _check_out_head(workspace: Workspace, checkout: Checkout, python: str) -> SideSetup:
    given, clone = Path(workspace.job.suite), Path(checkout.clone)
    copy = Copy.of(clone, checkout.commit, _laid_over(workspace.job, clone))
    suite = copy.own_suite(given) or load_suite(given)
    data = [path for name in suite.data for path in find_ignored(clone, name)]
    copy = copy.built(suite, python, workspace.log("build", "head"), data)
    suite = copy.own_suite(given) or suite
    # Treat the clone as another copy, which turns on the check for imports from an installed one.
    code = _code(copy, [copy.folder, clone], suite.import_paths, suite)
    revision = read_revision(clone, checkout.commit)
    return SideSetup(python, code, revision and replace(revision, branch=checkout.branch), suite)


def _check_out_sides(
    workspace: Workspace, sides: Sides, pythons: dict[Side, str]
) -> dict[Side, SideSetup]:
    assert sides.base is not None
    given = Path(workspace.job.suite)
    checkout = workspace.job.checkout
    root = Path(checkout.clone) if checkout else require_repository(given, "--base")
    commits = resolve_sides(root, sides.base, sides.head)
    benchmarks = _laid_over(workspace.job, root)
    base, head = (Copy.of(root, commit, benchmarks) for commit in commits)
    head_suite = head.own_suite(given) or load_suite(workspace.job.suite)
    changed = changed_inputs(base, head)
    warnings: tuple[str, ...] = ()
    try:
        base_suite = base.own_suite(given)
    except InputError as error:
        base_suite = None
        warnings = (f"Removed cases are not listed, as base's suite cannot be read: {error}",)

    data: list[Path] = []
    for name in head_suite.data:
        # An agent's clone has no working tree, and so no ignored files.
        data += (found := [] if checkout else [*find_ignored(root, name)])
        if not found:
            warnings += (f'The suite\'s data "{name}" has no ignored files here to link.',)

    # Build base as its own suite says, since a change to the build is a change to the code.
    recipe = base_suite or head_suite
    recipe = recipe if recipe.build else replace(head_suite, env=recipe.env)
    base = base.built(recipe, pythons["base"], workspace.log("build", "base"), data)
    head = head.built(head_suite, pythons["head"], workspace.log("build", "head"), data)
    # Read the suites again, so that their paths point into the built copies.
    base_suite = base_suite and base.own_suite(given)
    head_suite = head.own_suite(given) or head_suite

    declared = [*head_suite.import_paths, *(base_suite.import_paths if base_suite else ())]

    def setup(side: Side, copy: Copy, suite: Suite | None, notes: tuple[str, ...]) -> SideSetup:
        code = _code(copy, [base.folder, head.folder, root], declared, head_suite)
        code = replace(code, changed=changed)
        env = suite.env if suite and suite.env != head_suite.env else None
        revision = read_revision(root, copy.commit)
        return SideSetup(pythons[side], code, revision, suite, notes, env, root)

    return {
        "base": setup("base", base, base_suite, warnings),
        "head": setup("head", head, head_suite, ()),
    }


def _code(copy: Copy, copies: Sequence[Path], declared: Sequence[str], suite: Suite) -> Code:
    own = copy.folder
    paths = layout.import_paths(own, declared)
    files = (layout.relative_to_any(file, copies) for file in layout.benchmark_files(suite))
    packages = layout.top_level_names(own, paths, 3, [file for file in files if file])
    if copy.benchmarks:  # An old commit that lacks one of today's packages must not borrow it.
        today = copy.benchmarks.folder
        packages = layout.top_level_names(today, layout.import_paths(today, declared), 3) | packages
    return Code(
        str(own),
        paths,
        foreign=[str(copy) for copy in copies if copy != own],
        shared=layout.shared_paths(suite, copies),
        packages=packages,
        libraries=_libraries(suite, packages),
    )


def _libraries(suite: Suite, packages: Collection[str]) -> list[str]:
    """Return the suite's ``preload``, refusing the project's own packages."""
    for name in suite.preload:
        if name in packages:
            raise InputError(
                f'{suite.path.name} cannot preload "{name}", which is the code under test; '
                "list only installed libraries"
            )
    return list(suite.preload)
