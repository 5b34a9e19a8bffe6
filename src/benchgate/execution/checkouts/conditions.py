"""What must stay the same for a run to go on where it stopped."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from benchgate.environment.git import Git, GitError
from benchgate.execution.checkouts.layout import benchmark_files
from benchgate.harness.side_code import Code
from benchgate.records.environment import Environment
from benchgate.records.suite import Suite


def conditions(environment: Environment, suite: Suite, code: Code) -> dict[str, str]:
    """Return the state of each thing that must not change, by its name in a refusal to resume."""
    software, revision = environment.software, environment.revision
    found = {
        "the hardware": environment.fingerprint,
        "Python": software.python,
        "torch": str(software.torch),
        "the commit": f"{revision.commit}{' with edits' * revision.dirty}" if revision else "none",
    }
    found |= {f"the package {name}": version for name, version in software.packages.items()}
    found |= {f"the digest of {path}": _digest(_contents(path)) for path in _sources(suite, code)}
    if revision and revision.dirty:
        with suppress(GitError):
            edits = Git(Path(code.root))("diff-index", "--patch", "HEAD", "--")
            found["the digest of the uncommitted edits"] = _digest([os.fsencode(edits)])
    return found


def _sources(suite: Suite, code: Code) -> list[Path]:
    """Return the suite's and the project's source files, which git need not be tracking."""
    paths = {suite.path}
    for file in benchmark_files(suite):
        paths |= {file} if file.is_dir() else {file, *file.parent.glob("*.py")}
    for name, folder in code.packages.items():
        # Walk only real packages: a folder data, beside data.py, may hold millions of files.
        package = Path(code.root, folder, name)
        is_package = os.access(package / "__init__.py", os.F_OK)
        paths.add(package if is_package else package.with_name(f"{name}.py"))
    return sorted(path for path in paths if path.exists())


def _contents(path: Path) -> Iterator[bytes]:
    for file in sorted(path.rglob("*.py")) if path.is_dir() else [path]:
        with suppress(OSError):  # What cannot be read cannot be imported.
            yield file.read_bytes()


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:12]
