"""Reading and writing the repository's file of accepted regressions."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import yaml

from benchgate.errors import InputError
from benchgate.records.acceptance import ACCEPTED_FILE, Acceptance
from benchgate.records.limits import MAX_SUITE_BYTES, read_file
from benchgate.suite.document import parse_document
from benchgate.suite.schema import validator_for
from benchgate.suite.values import is_null

_HEADER = b"""\
# Regressions that we meant, written by `benchgate accept`. An entry covers only the change that
# adds it, up to its limit (head over base). Once merged, it excuses nothing more.
"""


def read_entries(root: Path) -> list[Acceptance]:
    return parse_entries(_content(root))


def parse_entries(data: bytes) -> list[Acceptance]:
    document = parse_document(data, ACCEPTED_FILE, "an entry")
    if not isinstance(items := document.value or [], list):
        raise document.error('the file is a list, in which each entry begins with "- case:"')
    entries = []
    for node in map(document.at, range(len(items))):
        entry: Acceptance = node.validate(validator_for(Acceptance, is_null))
        if not entry.reason.strip():
            raise node.at("reason").error("the reason is empty; say why the regression is accepted")
        if entry.limit is entry.limit_value is None:
            raise node.error('an entry needs "limit", the worst ratio that it accepts; add it')
        if entry.limit is not None and entry.limit <= 0:
            raise node.at("limit").error("limit is head over base, as in 1.2 for 20% slower")
        entries.append(entry)
    return entries


def entries_text(entries: Iterable[Acceptance]) -> str:
    fields = [{k: v for k, v in vars(entry).items() if v not in ("", None)} for entry in entries]
    return yaml.safe_dump(fields, allow_unicode=True, sort_keys=False, width=MAX_SUITE_BYTES)


def with_entries(root: Path, added: Sequence[Acceptance]) -> bytes:
    """Return the file's content with entries appended. Its existing text is kept as it is."""
    before = _content(root) or _HEADER
    newline = "\r\n" if b"\r\n" in before else "\n"
    after = before + ("\n" + entries_text(added)).replace("\n", newline).encode()
    expected = [*parse_entries(before), *added]
    try:
        if parse_entries(after) == expected:
            return after
    except InputError:
        pass
    raise InputError(
        f'cannot add to {ACCEPTED_FILE}; save it as UTF-8, with each "- case:" beginning a line'
    )


def _content(root: Path) -> bytes:
    path = root / ACCEPTED_FILE
    return read_file(path, ACCEPTED_FILE, MAX_SUITE_BYTES) if path.exists() else b""
