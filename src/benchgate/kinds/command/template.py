"""``{name}`` in a command's arguments. Any other brace is text, as in a script for ``sh -c``."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_PLACEHOLDER = re.compile(r"\{(\{[^\W\d][\w-]*\})\}|\{([^\W\d][\w-]*)\}")


def placeholders(argv: Sequence[str]) -> set[str]:
    return {name for word in argv for _, name in _PLACEHOLDER.findall(word) if name}


def garbled(argv: Sequence[str], name: str) -> str | None:
    """Find what was meant for a placeholder but is text, such as ``{m:04d}`` or ``{ m }``."""
    attempt = re.compile(rf"\{{\s*{re.escape(name)}\s*([:!][^{{}}\s]{{0,20}})?\}}")
    found = (attempt.search(_PLACEHOLDER.sub("", word)) for word in argv)
    return next((match[0] for match in found if match), None)


def fill(argv: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    """A value stays inside its argument, and is not searched for placeholders itself."""
    return [_PLACEHOLDER.sub(lambda m: m[1] or _text(values[m[2]]), word) for word in argv]


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
