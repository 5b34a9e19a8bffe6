"""Where entries go, as the environment configures it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from benchgate.errors import InputError

_FORMATS = ("scribe", "jsonl")


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    token: str = field(repr=False)
    format: str
    host: str
    """The host and port, for messages. The URL's other parts can hold secrets."""


def configured_endpoint(environ: Mapping[str, str]) -> Endpoint | None:
    url = environ.get("SCRIBE_GRAPHQL_ENDPOINT", "").strip()
    if not url:
        return None
    host = _host(url)
    if host is None:
        raise InputError(
            "SCRIBE_GRAPHQL_ENDPOINT is not a URL; set it to one like https://host/path, "
            "or unset it to keep entries in the spool"
        )
    token = environ.get("SCRIBE_GRAPHQL_ACCESS_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError(
            "SCRIBE_GRAPHQL_ACCESS_TOKEN holds a line break or a character that is not ASCII; "
            "set it to the token alone"
        )
    wire_format = environ.get("BENCHGATE_SCRIBE_FORMAT") or "scribe"
    if wire_format not in _FORMATS:
        raise InputError(f'BENCHGATE_SCRIBE_FORMAT is "{wire_format}"; use "scribe" or "jsonl"')
    return Endpoint(url, token, wire_format, host)


def _host(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not parts.hostname or not url.isprintable():
        return None
    return f"{parts.hostname}:{port}" if port else parts.hostname
