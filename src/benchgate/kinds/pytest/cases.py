"""Listing pytest's benchmarks, and running one."""

import importlib.util
import inspect
import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchgate.errors import InputError
from benchgate.harness import devices
from benchgate.harness.workload import Workload
from benchgate.kinds.parameters import NOT_PLAIN, plain
from benchgate.kinds.pytest import Options
from benchgate.records.case import Case, canonical_json, digest

_collections: dict[str, Any] = {}
"""The collected tests, by their cases' header. A fork server fills it, and children inherit it."""


def expand(options: Options, folder: Path) -> Iterator[Case]:
    path = (folder / options.path).resolve()
    session = _collect([path], options.args, {})
    session.refuse_errors()
    if not (items := session.benchmarks()):
        raise InputError(f"pytest found no test in {path.name} that uses the benchmark fixture")
    # Where each file lies in a checkout, which is the current folder.
    files = {str(item.path): os.path.relpath(item.path) for item in items}
    header = str(path), json.dumps([files, options.args])
    for item, params in zip(items, _parameters(items), strict=True):
        given = getattr(getattr(item, "callspec", None), "params", {})
        device = next((plain(value) for key, value in given.items() if "device" in key), "cpu")
        yield Case(
            kind="pytest",
            group=item.path.stem,
            name=_name(item),
            params=params,
            threads=options.threads,
            requires=devices.labels_needed({"device": device}),
            source=_source(item),
            path=str(item.path),
            header=header,
            settings={"args": list(options.args)},
            spec={"test": item.nodeid.partition("::")[2]},
        )


def begin(header: str, only: str | None = None) -> None:
    """Collect the tests in this side's checkout, using the test files of the side that listed.

    With ``only``, collect just that file.
    """
    files, args = json.loads(header)
    sources = {
        _path_on_this_side(files, source): Path(source) for source in ([only] if only else files)
    }
    _collections[header] = _collect([*sources], args, sources)


def run(case: Case, measure: Callable[[Workload], None]) -> None:
    devices.select(case)
    if (header := case.header[1]) not in _collections:
        begin(header, only=case.path)
    file = _path_on_this_side(json.loads(header)[0], case.path)
    _collections[header].run(file, case.spec["test"], case, measure)


def _path_on_this_side(files: dict[str, str], source: str) -> Path:
    """Return where a file lies, or would lie, in this side's checkout."""
    return Path(source) if files[source].startswith(os.pardir) else Path.cwd() / files[source]


def _collect(paths: Sequence[Path], args: Sequence[str], sources: dict[Path, Path]) -> Any:
    if importlib.util.find_spec("pytest") is None:
        raise InputError("the interpreter under test has no pytest; install it there")
    from benchgate.kinds.pytest.session import Collection

    return Collection(paths, args, sources)


def _name(item: Any) -> str:
    return str(item.nodeid.partition("::")[2].partition("[")[0].replace("::", "."))


def _parameters(items: Sequence[Any]) -> list[dict[str, Any]]:
    """Return each test's parameters, or else pytest's id where they would not tell it apart."""
    specs = [getattr(item, "callspec", None) for item in items]
    values = [{k: plain(v) for k, v in spec.params.items()} if spec else {} for spec in specs]
    keys = [
        None if NOT_PLAIN in each.values() else (item.path, _name(item), canonical_json(each))
        for item, each in zip(items, values, strict=True)
    ]
    counts = Counter(keys)
    return [
        each if not spec or (key and counts[key] == 1) else {"id": spec.id}
        for spec, each, key in zip(specs, values, keys, strict=True)
    ]


def _source(item: Any) -> str:
    try:
        return digest(inspect.getsource(item.function))
    except (AttributeError, OSError, TypeError):
        return ""
