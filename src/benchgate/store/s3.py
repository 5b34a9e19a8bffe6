"""A store in an S3 bucket. The endpoint and the credentials are boto3's own settings."""

import mimetypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from benchgate.errors import InfrastructureError

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_CONFIG = Config(
    # boto3's defaults wait minutes for a dead endpoint. Results are kept, so giving up is cheap.
    connect_timeout=3,
    read_timeout=4,
    retries={"mode": "standard", "total_max_attempts": 2},
    # Several S3-compatible stores reject the checksums that boto3 adds by default.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


class S3Store:
    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket = bucket
        self._prefix = f"{prefix}/" if prefix else ""
        self.url = f"s3://{bucket}/{prefix}".rstrip("/")
        self._client: S3Client | None = None
        self._lock = threading.Lock()

    def write(self, key: str, data: bytes) -> None:
        # Without a type, a browser would download the site's pages instead of showing them.
        kind = mimetypes.guess_type(key)[0] or "application/octet-stream"
        with self._connected(f"write {key}") as client:
            client.put_object(
                Bucket=self._bucket, Key=self._prefix + key, Body=data, ContentType=kind
            )

    def read(self, key: str) -> bytes:
        with self._connected(f"read {key}") as client:
            return client.get_object(Bucket=self._bucket, Key=self._prefix + key)["Body"].read()

    def files(self, folder: str) -> list[str]:
        prefix = f"{self._prefix}{folder}/"
        with self._connected(f"list {folder}") as client:
            paginator = client.get_paginator("list_objects_v2")
            return sorted(
                item["Key"].removeprefix(prefix)
                for page in paginator.paginate(Bucket=self._bucket, Prefix=prefix)
                for item in page.get("Contents", [])
            )

    def versions(self, folder: str) -> dict[str, str]:
        prefix = f"{self._prefix}{folder}/"
        with self._connected(f"list {folder}") as client:
            paginator = client.get_paginator("list_objects_v2")
            return {
                item["Key"].removeprefix(prefix): item["ETag"]
                for page in paginator.paginate(Bucket=self._bucket, Prefix=prefix, Delimiter="/")
                for item in page.get("Contents", [])
            }

    @contextmanager
    def _connected(self, action: str) -> Iterator["S3Client"]:
        try:
            # Made on first use, because finding credentials may use the network.
            with self._lock:
                if self._client is None:
                    self._client = boto3.Session().client("s3", config=_CONFIG)
            yield self._client
        except (BotoCoreError, ClientError, ValueError) as error:
            # Only the error's name: its text may quote the endpoint's URL or an access key.
            cause = type(error).__name__
            if isinstance(error, ClientError):
                cause = error.response.get("Error", {}).get("Code", cause)
            raise InfrastructureError(
                f"cannot {action} in the store {self.url}: {cause}; "
                "check the bucket, AWS_ENDPOINT_URL and the AWS credentials"
            ) from None
