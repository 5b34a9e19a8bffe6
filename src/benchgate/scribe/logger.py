"""``make_scribe_logger``, for benchmarks. Standard library only: it spools, and never sends."""

import difflib
import functools
import os
import re
import subprocess
import time
from collections.abc import Callable, Mapping
from typing import Any

from benchgate.disk import spool_folder
from benchgate.errors import InputError
from benchgate.scribe.spool import Spool, Struct

_COMMENT_OR_TEXT = re.compile(
    r"""/\*.*?\*/|(?:\#|//)[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.DOTALL
)
_BRACKETS = re.compile(r"<[^<>]*>|\([^()]*\)|\[[^\[\]]*\]|(?<=[=:])\s*\{[^{}]*\}")
_FIELD = re.compile(r"\b\d+\s*:\s*(?:(?:required|optional)\s+)?([\w.]+)\s+(\w+)")
_TEXT_FIELDS = {
    "github_ref": "GITHUB_REF",
    "github_run_id": "GITHUB_RUN_ID",
    "github_run_attempt": "GITHUB_RUN_ATTEMPT",
    "github_run_number_str": "GITHUB_RUN_NUMBER",
    "github_triggering_actor": "GITHUB_TRIGGERING_ACTOR",
}


def make_scribe_logger(name: str, thrift_source: str) -> Callable[..., None]:
    """Return a function that logs the fields of the struct ``<name>LogEntry``, given as keywords.

    A callable value is called when the entry is logged. The time, commit and CI job are filled
    in where the struct has fields for them.
    """
    struct = Struct(name, thrift_source)
    types = _field_types(struct)
    commit = functools.cache(_commit_fields)

    def log(**fields: Any) -> None:
        _check_names(name, fields, types)
        known: dict[str, Any] = {"time": int(time.time()), "weight": 1}
        known |= github_fields(os.environ)
        known |= {"job_name": job} if (job := os.getenv("JOB_NAME")) else {}
        given = {key: value() if callable(value) else value for key, value in fields.items()}
        if types.keys() & {"commit_sha", "commit_date"} - given.keys():
            named = given.get("commit_sha") or os.getenv("SHA1")
            # GITHUB_SHA comes after git's HEAD: on a pull request it is a merge commit.
            known |= commit(str(named) if named else None) or commit(os.getenv("GITHUB_SHA"))
        entry = {key: _as_declared(known[key], types[key]) for key in known if key in types}
        try:
            line = struct.line(entry | given)
        except (TypeError, ValueError) as error:
            raise InputError(
                f'scribe logger "{name}": {error}; log numbers, text, bytes, lists or dicts'
            ) from None
        Spool(spool_folder()).append(struct, line)

    return log


def _field_types(struct: Struct) -> dict[str, str]:
    """Return each field's type, without its parameters: ``list`` for ``list<i64>``.

    This does not use thriftpy2, which the interpreter under test may lack.
    """
    source = _COMMENT_OR_TEXT.sub(" ", struct.source)
    removed = 1
    while removed:
        source, removed = _BRACKETS.subn(" ", source)
    body = re.search(rf"\bstruct\s+{re.escape(struct.name)}LogEntry\s*\{{([^}}]*)\}}", source)
    if body is None:
        raise InputError(
            f'scribe logger "{struct.name}": its Thrift source has no struct '
            f"{struct.name}LogEntry; define it, or give the logger the struct's name"
        )
    return {name: kind for kind, name in _FIELD.findall(body[1])}


def _check_names(name: str, fields: dict[str, Any], types: dict[str, str]) -> None:
    for field in fields:
        if field not in types:
            close = difflib.get_close_matches(field, types, n=1)
            advice = f'did you mean "{close[0]}"?' if close else f"it has {', '.join(types)}"
            raise InputError(f'{name}LogEntry has no field "{field}"; {advice}')


def _as_declared(value: Any, declared: str) -> Any:
    """Convert a value that we fill in to its field's type. A run id may be text or an integer."""
    if declared == "string" and not isinstance(value, str):
        return str(value).lower()
    if declared in ("i16", "i32", "i64") and str(value).isdecimal():
        return int(value)
    return value


def github_fields(environ: Mapping[str, str]) -> dict[str, str | bool]:
    """Return the fields that say which CI job an entry comes from."""
    fields: dict[str, str | bool] = {
        field: environ[variable]
        for field, variable in _TEXT_FIELDS.items()
        if environ.get(variable)
    }
    if job := environ.get("JOB_NAME") or environ.get("GITHUB_JOB"):
        fields["github_job"] = job
    if protected := environ.get("GITHUB_REF_PROTECTED"):
        fields["github_ref_protected"] = protected.lower() == "true"
    return fields


def _commit_fields(named: str | None) -> dict[str, str | int]:
    """Return the hash and date of the named commit, or of HEAD. One that git lacks has no date."""
    command = ["git", "log", "-1", "--no-show-signature", "--format=%H %ct", "--end-of-options"]
    try:
        commit, date = subprocess.run(
            [*command, named or "HEAD", "--"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=30,
            check=True,
        ).stdout.split()
    except (OSError, subprocess.SubprocessError, ValueError):
        return {"commit_sha": named} if named else {}
    return {"commit_sha": named or commit, "commit_date": int(date)}
