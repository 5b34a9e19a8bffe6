"""One side's copy of a repository: checked out, built, and with its own suite."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchgate.execution.checkouts.build import run_build
from benchgate.execution.checkouts.checkout import check_out
from benchgate.execution.checkouts.variables import benchmark_variables
from benchgate.execution.workspace.folder import home
from benchgate.records.suite import Suite
from benchgate.suite.loading import load_suite

_BUILD_SECONDS = 4 * 3600
_PER_JOB = ("GITHUB_", "SHA1", "JOB_NAME", "TMPDIR", "CUDA_VISIBLE_DEVICES")


@dataclass(frozen=True)
class Copy:
    repository: Path
    commit: str | None
    """None stands for the working tree."""
    folder: Path

    @classmethod
    def of(cls, repository: Path, commit: str | None) -> "Copy":
        return cls(repository, commit, check_out(repository, commit, _cache(), None, ""))

    def own_suite(self, given: Path) -> Suite | None:
        """Read this copy's version of a suite file in the user's tree, if it has one."""
        if not given.is_relative_to(self.repository):
            return None
        path = self.folder / given.relative_to(self.repository)
        return load_suite(path) if path.is_file() else None

    def built(self, suite: Suite, python: str, log: Path) -> "Copy":
        """Return this copy after the suite's build, which has a cached folder of its own."""
        if not suite.build:
            return self
        key = _build_key(suite, python)
        folder = check_out(
            self.repository, self.commit, _cache(), lambda at: build(suite, at, python, log), key
        )
        return Copy(self.repository, self.commit, folder)


def build(suite: Suite, folder: Path, python: str, log: Path) -> None:
    variables = benchmark_variables(suite)
    # Make `python` in the command mean the interpreter under test.
    variables["PATH"] = f"{Path(python).parent}:{variables.get('PATH', '')}"
    run_build(suite.build, folder, variables, log, _BUILD_SECONDS)


def _build_key(suite: Suite, python: str) -> str:
    """Return all that a cached build depends on, apart from the files.

    A base that was built with other flags or another torch than head would look like a change.
    """
    variables = benchmark_variables(suite).items()
    lasting = sorted(item for item in variables if not item[0].startswith(_PER_JOB))
    asked = [python, "-I", "-c", "import importlib.metadata as m; print(m.version('torch'))"]
    torch = subprocess.run(asked, capture_output=True, check=False).stdout
    return repr((suite.build, lasting, python, torch))


def _cache() -> Path:
    return home() / "checkouts"
