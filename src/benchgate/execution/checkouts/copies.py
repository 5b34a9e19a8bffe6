"""One side's copy of a repository: checked out, built, and with its own suite."""

import contextlib
import shlex
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from benchgate.disk import home
from benchgate.errors import InfrastructureError
from benchgate.execution.checkouts import layout
from benchgate.execution.checkouts.checkout import check_out
from benchgate.execution.checkouts.ignored_data import link_ignored
from benchgate.execution.checkouts.variables import benchmark_variables
from benchgate.execution.launcher import Launcher
from benchgate.execution.workspace import logs
from benchgate.records.case import digest
from benchgate.records.suite import Suite
from benchgate.suite import shorthand
from benchgate.suite.loading import load_suite

_BUILD_SECONDS = 4 * 3600
_TAIL_LINES = 30
_TEST_FILES = ("test_*.py", "*_test.py", "bench*.py", "conftest.py")
_PER_JOB = ("GITHUB_", "SHA1", "JOB_NAME", "TMPDIR", "CUDA_VISIBLE_DEVICES")


@dataclass(frozen=True)
class Benchmarks:
    """The working tree's suite file and benchmarks, to be laid over an old commit's."""

    folder: Path
    """A copy of the working tree."""
    places: tuple[tuple[Path, str], ...]
    """Files or folders, relative to the copy, each with a glob for the names that count in it."""
    digest: str

    @classmethod
    def of(cls, repository: Path, suite_path: Path) -> "Benchmarks":
        today = Copy.of(repository, None)
        suite = today.own_suite(suite_path) or load_suite(suite_path)
        paths = [suite.path, *map(Path, layout.shared_paths(suite, [today.folder]))]
        paths += [(suite.path.parent / suite.expectations).resolve()] if suite.expectations else []
        places = [(path, "*") for path in paths]
        # Any other folder that an entry names may hold code under test too. Take only its tests.
        folders = [path for path in layout.benchmark_files(suite) if path.is_dir()]
        places += [(folder, glob) for folder in folders for glob in _TEST_FILES]
        content = {
            str(layout.relative_to_any(file, [today.folder])): sha256(file.read_bytes()).hexdigest()
            for place in places
            for file in _files(*place)
        }
        inside = [(layout.relative_to_any(path, [today.folder]), glob) for path, glob in places]
        return cls(today.folder, tuple((p, glob) for p, glob in inside if p), digest(content))

    def lay_over(self, checkout: Path) -> None:
        for path, glob in self.places:
            for old in _files(checkout / path, glob):
                old.unlink()
            for file in _files(self.folder / path, glob):
                (copy := checkout / file.relative_to(self.folder)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                shutil.copy(file, copy)


def _files(path: Path, glob: str) -> list[Path]:
    """Return a file, or those in a folder that match. A link to a folder may lead anywhere."""
    inside = () if path.is_symlink() else path.rglob(glob)
    return sorted(p for p in (path, *inside) if p.is_file() and "__pycache__" not in p.parts)


@dataclass(frozen=True)
class Copy:
    repository: Path
    commit: str | None
    """None stands for the working tree."""
    folder: Path
    benchmarks: Benchmarks | None = None

    @classmethod
    def of(
        cls, repository: Path, commit: str | None, benchmarks: Benchmarks | None = None
    ) -> "Copy":
        return cls(repository, commit, Path(), benchmarks)._checked_out(None, "")

    def own_suite(self, given: Path) -> Suite | None:
        """Read this copy's version of a suite file in the user's tree, if it has one."""
        if not given.is_relative_to(self.repository):
            return None
        path = self.folder / given.relative_to(self.repository)
        return load_suite(path) if shorthand.exists(path) else None

    def built(self, suite: Suite, python: str, log: Path, data: Sequence[Path] = ()) -> "Copy":
        """Return this copy with links to ``data`` and the suite's build, in a folder of its own."""
        if not suite.build and not data:
            return self

        def prepare(folder: Path) -> None:
            link_ignored(self.repository, data, folder)
            if suite.build:
                build(suite, folder, python, log)

        key = _build_key(suite, python) if suite.build else ""
        key += "".join(f"\0{self.repository / path}" for path in data)
        return self._checked_out(prepare, key)

    def _checked_out(self, prepare: Callable[[Path], None] | None, key: str) -> "Copy":
        source = self.repository, self.commit
        if (benchmarks := self.benchmarks) is None:
            return replace(self, folder=check_out(*source, home() / "checkouts", prepare, key))

        def prepare_old(folder: Path) -> None:
            benchmarks.lay_over(folder)
            if prepare:
                prepare(folder)

        # Keep these apart and prune them at once: a backfill makes hundreds in a few hours.
        cache, key = home() / "old-checkouts", f"{benchmarks.digest} {key}"
        return replace(self, folder=check_out(*source, cache, prepare_old, key, kept_seconds=0))


def build(
    suite: Suite, checkout: Path, python: str, log: Path, timeout: float = _BUILD_SECONDS
) -> None:
    """Run the suite's build command in ``checkout``, writing its output to ``log``.

    Nothing that it starts outlives it: a stray compiler would disturb the timings.
    """
    variables = benchmark_variables(suite)
    # Make `python` in the command mean the interpreter under test.
    variables["PATH"] = f"{Path(python).parent}:{variables.get('PATH', '')}"
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_bytes(b"")
        with logs.bounded(log), contextlib.closing(Launcher()) as launcher:
            ended = launcher.run(suite.build, str(checkout), variables, str(log), timeout)
    except OSError as error:
        raise InfrastructureError(f"cannot start the build in {checkout}: {error}") from error
    if ended.error:
        failure = f"could not start: {ended.error}"
    elif ended.code is None:
        failure = f"did not finish in {timeout:g} s"
    elif ended.code < 0:
        failure = f"was killed by signal {-ended.code} ({signal.strsignal(-ended.code)})"
    elif ended.code:
        failure = f"exited with status {ended.code}"
    else:
        return
    tail = "\n".join(logs.last_lines(log)[-_TAIL_LINES:])
    raise InfrastructureError(
        f"the build `{shlex.join(suite.build)}` {failure}; its log is {log}\n{tail}".rstrip()
    )


def _build_key(suite: Suite, python: str) -> str:
    """Return all that a cached build depends on, apart from the files.

    A base that was built with other flags or another torch than head would look like a change.
    """
    variables = benchmark_variables(suite).items()
    lasting = sorted(item for item in variables if not item[0].startswith(_PER_JOB))
    asked = [python, "-I", "-c", "import importlib.metadata as m; print(m.version('torch'))"]
    torch = subprocess.run(asked, capture_output=True, check=False).stdout
    return repr((suite.build, lasting, python, torch))
