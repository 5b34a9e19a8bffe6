"""Fills ``{name}`` in a command's arguments. Other braces stay, as a ``sh -c`` script needs."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_PLACEHOLDER = re.compile(r"\{(\{[^\W\d][\w-]*\})\}|\{([^\W\d][\w-]*)\}")


def placeholders(argv: Sequence[str]) -> set[str]:
    return {name for word in argv for _, name in _PLACEHOLDER.findall(word) if name}


def garbled(argv: Sequence[str], name: str) -> str | None:
    """Return a miswritten placeholder, such as ``{m:04d}`` or ``{ m }``, if there is one."""
    near_miss = re.compile(rf"\{{\s*{re.escape(name)}\s*([:!][^{{}}\s]{{0,20}})?\}}")
    found = (near_miss.search(_PLACEHOLDER.sub("", word)) for word in argv)
    return next((match[0] for match in found if match), None)


def fill(argv: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    """Replace the placeholders. A value is never split, or searched for placeholders itself."""
    return [_PLACEHOLDER.sub(lambda m: m[1] or _text(values[m[2]]), word) for word in argv]


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
