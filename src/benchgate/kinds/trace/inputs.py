"""From a user's file to the plain, checked JSON that every backend is given."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benchgate.disk import write_whole
from benchgate.errors import InputError
from benchgate.harness.cache import cache_folder
from benchgate.kinds.trace.tasks import KERNEL_CATEGORIES, Answers
from benchgate.records.limits import MAX_TRACE_BYTES, read_unzipped

_CACHE = "traces-1"
"""The cache's folder. Raise its number when the checks or the answers change."""
_FIELDS = {"name": "text", "cat": "text", "ph": "text", "ts": "a number", "dur": "a number"}


class BadTraceError(InputError):
    """The file's content is at fault, so reading it again would not help."""


@dataclass(frozen=True)
class Trace:
    path: Path
    events: int
    answers: Answers


def find_input(name: str, folder: Path, data_dir: Path) -> Path:
    named = folder / data_dir / "torchbench_traces" / f"{name}.json"
    bare = not name.lower().endswith((".json", ".gz"))
    places = [folder / name, *([named, Path(f"{named}.gz")] if bare else [])]
    for place in places:
        if place.is_file():
            return place.resolve()
    raise InputError(
        f'the input "{name}" is not a file at {" or ".join(map(str, places))}; '
        "paths are relative to the suite"
    )


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def open_trace(path: Path, digest: str) -> Trace:
    """Unzip and check a file the first time that its content is seen."""
    folder = cache_folder(_CACHE)
    plain, record = folder / f"{digest}.json", folder / f"{digest}.checked"
    try:
        os.utime(plain)
        os.utime(record)
    except FileNotFoundError:
        _fill_cache(path, digest, plain, record)
    checked = json.loads(record.read_bytes())
    if "fault" in checked:
        raise BadTraceError(f"{path.name} {checked['fault']}")
    return Trace(plain, checked["events"], Answers(**checked["answers"]))


def _fill_cache(path: Path, digest: str, plain: Path, record: Path) -> None:
    checked: dict[str, Any]
    try:
        text, events = _parse(_read(path))
        checked = {"events": len(events), "answers": asdict(Answers.of(events))}
    except BadTraceError as error:
        text, checked = "", {"fault": str(error)}
    if digest_of(path) != digest:
        raise InputError(f"{path.name} changed during the run; run again")
    write_whole(plain, text.encode())
    write_whole(record, json.dumps(checked).encode())


def _read(path: Path) -> str:
    try:
        data = read_unzipped(path, MAX_TRACE_BYTES)
    except ValueError as error:
        raise BadTraceError(f"{error}; copy it again, or profile fewer steps") from None
    # Replace bad bytes: Kineto copies names from drivers as they are, and some are not UTF-8.
    return data.decode(json.detect_encoding(data), errors="replace")


def _parse(text: str) -> tuple[str, list[dict[str, Any]]]:
    if not text or text.isspace():
        raise BadTraceError("is empty; export the trace again")
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise BadTraceError(_explain(text, error)) from None
    except (RecursionError, ValueError) as error:
        raise BadTraceError(f"is not a trace: it is too deeply nested or long ({error})") from None
    # The autograd profiler writes the list alone.
    if isinstance(document, list) and document:
        text, document = f'{{"traceEvents": {text}}}', {"traceEvents": document}
    events = document.get("traceEvents") if isinstance(document, dict) else None
    if not isinstance(events, list):
        raise BadTraceError(
            'is not a trace: it has no list "traceEvents"; give a file from export_chrome_trace'
        )
    for number, event in enumerate(events, 1):
        if fault := _fault(event):
            raise BadTraceError(f"is not a Kineto trace: event {number:,} {fault}")
    return text, events


def _explain(text: str, error: json.JSONDecodeError) -> str:
    place = f"{error.msg.removesuffix(' at')} at line {error.lineno:,}, column {error.colno:,}"
    if not text[:1000].lstrip().startswith(("{", "[")):
        return f"is not a trace: it is neither JSON nor gzipped JSON, and begins {text[:20]!r}"
    # A cut inside a number or a word such as "true" is reported a few characters early.
    if error.msg.startswith("Unterminated") or len(text[error.pos :].strip()) < 6:
        return f"is truncated or damaged at its end ({place}); export the trace again"
    before = text[max(0, error.pos - 80) : error.pos].rstrip()
    if error.msg.startswith("Expecting ','") and before.endswith('"'):
        return (
            f"has a quote inside a name ({place}), which torch does not escape; put a backslash "
            "before it, or take it out of the label in your code"
        )
    return f"is not valid JSON ({place}); export the trace again"


def _fault(event: Any) -> str | None:
    if not isinstance(event, dict):
        return "is not an object"
    required = ("name", "ts", "dur") if event.get("cat") in KERNEL_CATEGORIES else ()
    if not required and "ph" not in event:
        return 'has no "ph"'
    for key, wanted in _FIELDS.items():
        value = event.get(key)
        if value is None:
            if key in required:
                return f'is a kernel with no "{key}"'
        elif not (isinstance(value, str) if wanted == "text" else _is_number(value)):
            return f'has {value!r:.40} for "{key}", which must be {wanted}'
    return None


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e100
