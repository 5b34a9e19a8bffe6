"""Serving the history site from ``benchgate up``. It is built when it is first asked for."""

import base64
import contextlib
import hmac
import mimetypes
import socket
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from benchgate.errors import BenchgateError
from benchgate.history.reading import read_history
from benchgate.history.renames import read_renames
from benchgate.reports.history.site import site_files
from benchgate.store.location import Store

_INDEX = "index.html"


class _Site:
    def __init__(self, store: Store, checkout: Path) -> None:
        self._store, self._checkout, self._lock = store, checkout, threading.Lock()
        self._files: dict[str, bytes] = {}
        self._built_from: object = None

    def file(self, name: str) -> bytes | None:
        """Return a file. Asking for the first page builds the site again if the store changed."""
        with self._lock:
            if name == _INDEX:
                sizes = [self._store.sizes(folder) for folder in ("results", "nightly")]
                if (source := (sizes, read_renames(self._store, set()))) != self._built_from:
                    self._files = dict(site_files(read_history(self._store, None, self._checkout)))
                    self._built_from = source
            return self._files.get(name)


@contextlib.contextmanager
def serving_site(store: Store, checkout: Path, host: str, port: int, auth: str) -> Iterator[str]:
    """Serve on this port, or any free one if it is taken, and yield the site's address.

    With ``auth``, as ``user:password``, the browser asks for those.
    """
    site = _Site(store, checkout)
    expected = b"Basic " + base64.b64encode(auth.encode())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            name = urlsplit(self.path).path.lstrip("/") or _INDEX
            given = self.headers.get("Authorization", "").encode()
            if auth and not hmac.compare_digest(given, expected):
                return self._answer(HTTPStatus.UNAUTHORIZED)
            # Refuse another host's name, under which any page in a browser could read the site.
            asked = urlsplit(f"//{self.headers.get('Host', '')}").hostname
            if not auth and asked not in (host, "localhost"):
                return self._answer(HTTPStatus.FORBIDDEN)
            try:
                content = site.file(name)
            except BenchgateError as error:
                return self._answer(HTTPStatus.SERVICE_UNAVAILABLE, str(error).encode())
            if content is None:
                return self._answer(HTTPStatus.NOT_FOUND)
            return self._answer(HTTPStatus.OK, content, mimetypes.guess_type(name)[0])

        def _answer(self, status: HTTPStatus, body: bytes = b"", kind: str | None = None) -> None:
            self.send_response(status)
            self.send_header("Content-Type", f"{kind or 'text/plain'}; charset=utf-8")
            if status == HTTPStatus.UNAUTHORIZED:
                self.send_header("WWW-Authenticate", 'Basic realm="benchgate"')
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(body or status.phrase.encode())

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = Server((host, port), Handler)
    except (OSError, OverflowError):
        server = Server((host, 0), Handler)
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        reached = socket.gethostname() if host in ("0.0.0.0", "::") else host
        try:
            yield str(httpx.URL(scheme="http", host=reached, port=server.server_port, path="/"))
        finally:
            server.shutdown()
