"""From what the user typed as SUITE to a Suite."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import benchgate.configs
from benchgate.errors import InputError, unknown
from benchgate.plugins import DEFAULT_KIND, load_kind
from benchgate.records.limits import MAX_CASES
from benchgate.records.metric import METRICS
from benchgate.records.suite import Entry, Suite, Target
from benchgate.suite import values
from benchgate.suite.document import Node, read_document
from benchgate.suite.entries import read_entry
from benchgate.suite.expectations import read_expectations
from benchgate.suite.settings import SETTINGS

SUFFIXES = (".py", ".yaml", ".yml")


def load_suite(name_or_path: str | Path) -> Suite:
    """Read a shipped suite by name, a ``.py`` file of benchmarks, or a YAML file."""
    shipped = shipped_suites()
    typed = str(name_or_path)
    if typed in shipped:
        return _read_yaml(shipped[typed], shipped[typed].name)
    _check_file(typed, list(shipped))
    # The file's own name is kept, since a link's target may have another stem and folder.
    path = Path(typed).parent.resolve() / Path(typed).name
    if path.suffix == ".py":
        return Suite(path.stem, path, (Entry(DEFAULT_KIND, {"path": path.name}, f"{typed}:1"),))
    return _read_yaml(path, typed)


def shipped_suites() -> dict[str, Path]:
    folder = Path(benchgate.configs.__file__).resolve().parent
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def _check_file(typed: str, shipped: list[str]) -> None:
    advice = f"give a .yaml or .py file, or a shipped suite ({', '.join(shipped)})"
    # os.path answers False where Path raises: for a name too long, or a folder not readable.
    if os.path.isdir(typed):  # noqa: PTH112
        inside = sorted(path for path in Path(typed).glob("*") if path.suffix in SUFFIXES)
        example = max(inside, key=lambda path: path.suffix != ".py", default=None)
        advice = f"name a file in it, such as {example}" if example else advice
        raise InputError(f"{typed} is a folder, not a suite; {advice}")
    if not os.path.isfile(typed):  # noqa: PTH113
        if Path(typed).suffix or os.sep in typed:
            raise InputError(f"{typed}: no such file; {advice}")
        raise InputError(unknown("suite", typed, shipped))
    if Path(typed).suffix.lower() not in SUFFIXES:
        raise InputError(f"{typed} is not a suite; {advice}")


def read_placement(path: Path, shown_as: str) -> tuple[str, dict[str, Target]]:
    """A suite's name and targets, from its file alone: what it names need not be beside it."""
    if path.suffix == ".py":
        return path.stem, {}
    keys = _keys(read_document(path, shown_as))
    given = {key: keys[key] for key in ("name", "targets") if key in keys and not keys[key].is_null}
    settings = {key: SETTINGS[key](node, key) for key, node in given.items()}
    return settings.get("name", path.stem), settings.get("targets", {})


def _keys(document: Node) -> dict[str, Node]:
    if not isinstance(document.value, dict):
        raise document.error('a suite is a mapping with a list under "benchmarks:"')
    return values.pairs(document, "a suite", ["benchmarks", *SETTINGS])


def _read_yaml(path: Path, shown_as: str) -> Suite:
    keys = _keys(document := read_document(path, shown_as))
    listed = keys.get("benchmarks")
    if listed is None or listed.is_null or not values.items(listed, "benchmarks"):
        raise (listed or document).error(
            'the suite has no benchmarks; add "- path: ops.py" under "benchmarks:"'
        )
    entries = tuple(_read_entries(values.items(listed, "benchmarks"), path.parent))
    settings = {
        key: SETTINGS[key](node, key)
        for key, node in keys.items()
        if key in SETTINGS and not node.is_null
    }
    try:
        check_gates(settings.get("gated_metrics", ()), entries)
    except InputError as error:
        raise keys["gated_metrics"].error(str(error)) from None
    if "expectations" in settings:  # A bad file must not wait until all has been measured.
        _require_rows(path.parent / settings["expectations"])
    settings["has_rounds_key"] = "rounds" in keys
    return Suite(name=settings.pop("name", path.stem), path=path, entries=entries, **settings)


def _require_rows(expectations: Path) -> None:
    if not read_expectations(expectations):
        raise InputError(
            f"{expectations}: has no rows, so any count would pass; add rows of "
            '"name,metric,value,margin", or remove "expectations" from the suite'
        )


def _read_entries(nodes: list[Node], folder: Path) -> Iterator[Entry]:
    declared = 0
    for node in nodes:
        entry = read_entry(node, folder)
        if (declared := declared + entry.grid_size) > MAX_CASES:
            raise too_many_cases(entry)
        yield entry


def too_many_cases(entry: Entry) -> InputError:
    return InputError(
        f"{entry.where}: with this entry, the suite has more than {MAX_CASES:,} cases, "
        "which is the limit; split the suite"
    )


def check_gates(names: Iterable[str], entries: Sequence[Entry]) -> None:
    """Refuse a name that is no metric of these entries, since a mistyped gate could never fail."""
    known: list[str] = []
    for entry in entries:
        if (own := load_kind(entry.kind).metrics(entry.options)) is None:
            return  # Any name may turn up. The report warns of one that did not.
        known += own
    for name in names:
        if name not in known and name not in METRICS:
            raise InputError(unknown("metric", name, dict.fromkeys([*known, *METRICS])))
