"""A store in an S3 bucket. The endpoint and the credentials are boto3's own settings."""

import mimetypes
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError

from benchgate.errors import InfrastructureError
from benchgate.store import MissingFileError

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_s3.type_defs import ObjectTypeDef

_CONFIG = Config(
    # Give up on a dead endpoint in seconds, where boto3 would wait minutes. Results are kept.
    connect_timeout=3,
    read_timeout=4,
    retries={"mode": "standard", "total_max_attempts": 2},
    # Leave out boto3's optional checksums, which several S3-compatible stores reject.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_UPDATE_TRIES = 30
_KEYS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_NOT_S3 = "the server does not answer as S3 does; check the port in AWS_ENDPOINT_URL"
_ADVICE = {
    "NoCredentialsError": f"set {_KEYS}, or AWS_PROFILE",
    "PartialCredentialsError": f"set both {_KEYS}",
    "InvalidAccessKeyId": "check AWS_ACCESS_KEY_ID and AWS_ENDPOINT_URL",
    "SignatureDoesNotMatch": "check AWS_SECRET_ACCESS_KEY",
    "AccessDenied": "the credentials must be allowed to get, put and list the store's objects",
    "NoSuchBucket": "create the bucket, or check its name and AWS_ENDPOINT_URL",
    "KeyError": _NOT_S3,
    "ResponseParserError": _NOT_S3,
}


class _OvertakenError(InfrastructureError):
    """Another writer changed a file between our reading and our writing it."""


class S3Store:
    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket = bucket
        self._prefix = f"{prefix}/" if prefix else ""
        self.url = f"s3://{bucket}/{prefix}".rstrip("/")
        self._client: S3Client | None = None
        self._lock = threading.Lock()

    def write(self, key: str, data: bytes, **condition: Any) -> None:
        # The content type makes a browser show the site's pages, and not download them.
        kind = mimetypes.guess_type(key)[0] or "application/octet-stream"
        with self._connected(f"write {key}") as client:
            client.put_object(
                Bucket=self._bucket,
                Key=self._prefix + key,
                Body=data,
                ContentType=kind,
                **condition,
            )

    def check_writable(self, unused_key: str) -> None:
        self.write(unused_key, b"")

    def update(self, key: str, change: Callable[[bytes | None], bytes]) -> None:
        for tries in range(_UPDATE_TRIES):
            try:
                data, tag = self._get(key)
            except MissingFileError:
                data, tag = None, None
            try:
                self.write(key, change(data), **{"IfMatch": tag} if tag else {"IfNoneMatch": "*"})
                return
            except _OvertakenError:
                time.sleep(random.uniform(0, 0.05 * tries))
        raise InfrastructureError(
            f"cannot write {key} in the store {self.url}: other writers keep changing it; try again"
        )

    def read(self, key: str) -> bytes:
        return self._get(key)[0]

    def files(self, folder: str) -> list[str]:
        return sorted(self._list(folder))

    def sizes(self, folder: str) -> dict[str, int]:
        return {name: item["Size"] for name, item in self._list(folder, Delimiter="/").items()}

    def _get(self, key: str) -> tuple[bytes, str]:
        with self._connected(f"read {key}") as client:
            try:
                found = client.get_object(Bucket=self._bucket, Key=self._prefix + key)
            except client.exceptions.NoSuchKey:
                raise MissingFileError(f"the store {self.url} has no {key}") from None
            return found["Body"].read(), found["ETag"]

    def _list(self, folder: str, **options: Any) -> dict[str, "ObjectTypeDef"]:
        prefix = f"{self._prefix}{folder}/"
        with self._connected(f"list {folder}") as client:
            paginator = client.get_paginator("list_objects_v2")
            return {
                item["Key"].removeprefix(prefix): item
                for page in paginator.paginate(Bucket=self._bucket, Prefix=prefix, **options)
                for item in page.get("Contents", [])
            }

    @contextmanager
    def _connected(self, action: str) -> Iterator["S3Client"]:
        """Yield the client, and turn its errors into one that names ``action`` and advises."""
        try:
            # Made on first use, because finding credentials may use the network.
            with self._lock:
                if self._client is None:
                    self._client = boto3.Session().client("s3", config=_CONFIG)
            yield self._client
        # A server that is not S3 gives answers that do not parse, or that lack a field.
        except (BotoCoreError, ClientError, ResponseParserError, KeyError, ValueError) as error:
            # Show only the error's name: its text may quote the endpoint's URL or an access key.
            cause = type(error).__name__
            if isinstance(error, ClientError):
                cause = error.response.get("Error", {}).get("Code", cause)
            advice = _ADVICE.get(cause, "check the bucket, AWS_ENDPOINT_URL and the credentials")
            overtaken = cause in ("PreconditionFailed", "ConditionalRequestConflict")
            raise (_OvertakenError if overtaken else InfrastructureError)(
                f"cannot {action} in the store {self.url}: {cause}; {advice}"
            ) from None
