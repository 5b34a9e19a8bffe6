"""What a store can do, and which store a location names."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from benchgate.disk import home
from benchgate.errors import InputError
from benchgate.store.folder import FolderStore


class Store(Protocol):
    """Holds files by key, a relative path with slashes. A failure raises InfrastructureError."""

    url: str
    """The absolute location, which ``open_store`` takes."""

    def write(self, key: str, data: bytes) -> None:
        """Write a file atomically: readers see the old file or the new one, never a part."""

    def check_writable(self, unused_key: str) -> None:
        """Raise if files cannot be written. This may leave an empty file at ``unused_key``."""

    def update(self, key: str, change: Callable[[bytes | None], bytes]) -> None:
        """Replace a file with ``change`` of its content, losing no other writer's update.

        ``change`` gets None if there is no file yet. If another writer gets in first, it is called
        again with the newer content.
        """

    def read(self, key: str) -> bytes:
        """Return a file's content, or raise MissingFileError."""

    def files(self, folder: str) -> list[str]:
        """Return the sorted paths of all files under ``folder``, relative to it."""

    def sizes(self, folder: str) -> dict[str, int]:
        """Return the size of each file directly in ``folder``, by name."""


def open_store(location: str | None) -> Store:
    """Return the store at a location, or the default one. Nothing is read or created yet."""
    location = location or os.environ.get("BENCHGATE_STORE") or str(home() / "store")
    # Messages leave the location out, since a URL may hold a password.
    url = re.fullmatch(r"([A-Za-z][A-Za-z0-9+.-]*)://(.*)", location, re.DOTALL)
    if url is None and re.match(r"\s*s3:", location, re.IGNORECASE):
        # Refuse s3:bucket, which would be taken for a local folder and silently get the results.
        raise InputError("the store's URL is mistyped; write s3://bucket/prefix")
    if url is None:
        return FolderStore(Path(os.path.expanduser(location)).resolve())  # noqa: PTH111
    scheme, rest = url.groups()
    if scheme.lower() != "s3":
        raise InputError(f"a store cannot be at {scheme}://; give a folder or s3://bucket/prefix")
    bucket, _, prefix = rest.partition("/")
    if not re.fullmatch(r"[A-Za-z0-9._-]+", bucket):
        raise InputError(
            "the store's URL has no valid bucket name; write s3://bucket/prefix, with the endpoint "
            "in AWS_ENDPOINT_URL and keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        )

    from benchgate.store.s3 import S3Store  # Importing boto3 costs a local run 0.3 s.

    return S3Store(bucket, prefix.strip("/"))


def store_option(url: str) -> str:
    """Return the ``--store`` that a command needs to find this store: "" for the default one."""
    with contextlib.suppress(InputError):  # --store may have stood in for a bad BENCHGATE_STORE.
        if url == open_store(None).url:
            return ""
    return url
