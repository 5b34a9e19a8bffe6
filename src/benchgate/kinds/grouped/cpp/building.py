"""Building snippets into as few libraries as is safe, and finding one in the cache.

Nearly all of a build is spent on torch's headers, so forty snippets cost little more than one.
"""

import itertools
import json
import os
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from benchgate.disk import write_whole
from benchgate.harness.cache import cache_folder
from benchgate.kinds.grouped.cpp import source
from benchgate.kinds.grouped.cpp.statements import is_self_contained
from benchgate.kinds.grouped.cpp.toolchain import CompileError, Toolchain
from benchgate.kinds.grouped.snippet import Snippet
from benchgate.records.case import digest

_MOST_COMPILERS = 4
"""The most compilers to run at once. Each takes about 2 GB."""
_CACHE = "cpp-snippets"


@dataclass(frozen=True)
class Built:
    library: str
    symbol: str
    headers: dict[str, str]
    """The user's headers that went into it, and their digests; most are relative to a checkout."""


class Builder:
    def __init__(self) -> None:
        self._toolchain = Toolchain()
        self._folder = cache_folder(_CACHE)

    def build(self, snippets: Sequence[Snippet]) -> None:
        """Build the snippets that the cache lacks. Retry failed ones: a header may be new."""
        batches: dict[object, dict[str, Snippet]] = {_batch(snippet): {} for snippet in snippets}
        families = {snippet.family for snippet in snippets if snippet.family}
        for snippet in itertools.chain(*map(_load_family, families), snippets):
            if (batch := _batch(snippet)) in batches:
                batches[batch][self._key(snippet)] = snippet
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_COMPILERS)) as pool:
            list(pool.map(self._build_missing, batches.values()))

    def find(self, snippet: Snippet) -> Built:
        """Return a snippet's library, building it if need be, or raise the compiler's error."""
        key = self._key(snippet)
        if built := self._built(key):
            return built
        if self._failure(key).exists():
            output = self._failure(key).read_text(encoding="utf-8")
            raise CompileError(f"{source.headline(output)}\n\n{output}")
        self.build([snippet])
        if not self._built(key) and not self._failure(key).exists():
            raise CompileError("a header changed while the snippet was being built")
        return self.find(snippet)

    def _build_missing(self, snippets: dict[str, Snippet]) -> None:
        if missing := {key: snippet for key, snippet in snippets.items() if not self._built(key)}:
            for key in missing:
                self._failure(key).unlink(missing_ok=True)
            self._build_together(missing)

    def _build_together(self, snippets: dict[str, Snippet]) -> None:
        """Build one library. If that fails, record the snippets at fault, and build the rest."""
        global_setup = next(iter(snippets.values())).global_setup
        try:
            self._compile(global_setup, snippets)
            return
        except CompileError as error:
            blamed = source.blame(output := str(error), snippets)
        if not blamed and (len(snippets) == 1 or not self._compiles_alone(global_setup)):
            blamed = dict.fromkeys(snippets, output)
        for key, message in blamed.items():
            write_whole(self._failure(key), message.replace(f"{key}/", "").encode())
        rest = [item for item in snippets.items() if item[0] not in blamed]
        for part in filter(None, [rest] if blamed else [rest[::2], rest[1::2]]):
            self._build_together(dict(part))

    def _compiles_alone(self, global_setup: str) -> bool:
        """Return whether the global setup compiles alone. If not, no one snippet is at fault."""
        try:
            self._compile(global_setup, {})
        except CompileError:
            return False
        return True

    def _compile(self, global_setup: str, snippets: dict[str, Snippet]) -> None:
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            library = Path(scratch, "snippets.so")
            read = self._toolchain.compile(source.library_source(global_setup, snippets), library)
            headers = {path: _file_digest(path) for path in read}
            name = f"{digest(list(snippets), headers)}.so"
            library.replace(self._folder / name)
        for key in snippets:
            record = json.dumps(asdict(Built(name, source.symbol(key), headers)))
            write_whole(self._folder / f"{key}.{digest(headers)}.json", record.encode())

    def _built(self, key: str) -> Built | None:
        for file in sorted(self._folder.glob(f"{key}.*.json")):
            built = Built(**json.loads(file.read_text()))
            library = self._folder / built.library
            if library.exists() and all(_file_digest(p) == d for p, d in built.headers.items()):
                for used in (file, library):
                    os.utime(used)  # Mark it as used, so that the cache keeps it.
                return replace(built, library=str(library))
        return None

    def _key(self, snippet: Snippet) -> str:
        text = source.library_source(snippet.global_setup, {"": snippet})
        return digest(self._toolchain.identity, text, snippet.family)

    def _failure(self, key: str) -> Path:
        """Return the file for a snippet's error. Each checkout has its own, as headers differ."""
        return self._folder / f"{key}.{digest(str(Path.cwd()))}.txt"


def _batch(snippet: Snippet) -> object:
    """Return a key that is equal for snippets that can share a library.

    Different global setups are never mixed, as they may define the same names, macros or operators.
    """
    can_share = is_self_contained(snippet.setup) and is_self_contained(snippet.stmt)
    return (snippet.family, snippet.global_setup) if can_share else snippet


def _file_digest(path: str) -> str:
    return digest(Path(path).read_text(encoding="latin-1")) if Path(path).is_file() else ""


def save_family(snippets: Sequence[Snippet]) -> str:
    """Save a file's C++ snippets in the cache as one family, and return its name.

    A family is always built whole. What the compiler inlines into a snippet depends on the others
    in its build, so a count would otherwise move whenever a run selected other cases.
    """
    members = [asdict(snippet) for snippet in snippets]
    write_whole(_family_file(name := digest(members)), json.dumps(members).encode())
    return name


def _load_family(name: str) -> list[Snippet]:
    members = json.loads(_family_file(name).read_text())
    return [replace(Snippet(**member), family=name) for member in members]


def _family_file(name: str) -> Path:
    return cache_folder(_CACHE) / f"{name}.family"
