"""A struct's field names, read without thriftpy2, which the interpreter under test may lack."""

import re

from benchgate.errors import InputError
from benchgate.scribe.spool import Struct

_COMMENT_OR_TEXT = re.compile(
    r"""/\*.*?\*/|(?:\#|//)[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.DOTALL
)
_BRACKETS = re.compile(r"<[^<>]*>|\([^()]*\)|\[[^\[\]]*\]|(?<=[=:])\s*\{[^{}]*\}")
_FIELD = re.compile(r"\b\d+\s*:\s*(?:(?:required|optional)\s+)?([\w.]+)\s+(\w+)")


def field_types(struct: Struct) -> dict[str, str]:
    """Each field's type, without its parameters: ``list`` for ``list<i64>``."""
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
