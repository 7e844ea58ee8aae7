"""Blobs in an S3 bucket. Credentials come from boto3's usual places."""

import io
import math
import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.conf import settings
from storages.backends.s3 import S3Storage

from packages_app.storage import DamagedBlob, Reader, as_storage_outage
from protocol.paths import join
from protocol.streams import ChunkStream

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

S3_ERRORS = (Boto3Error, BotoCoreError, ClientError)
PART_BYTES = 8 * 1024**2
MAX_PARTS = 10_000
REASONS = {
    "403": "refuses these credentials: check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and s3:ListBucket",
    "404": "does not exist",
}


class BucketStorage(S3Storage):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # boto3 takes the number of attempts from AWS_MAX_ATTEMPTS. Older releases do not default to this mode.
        retries: Any = {"mode": os.environ.get("AWS_RETRY_MODE") or "standard"}
        self.client_config: Config = self.client_config.merge(
            Config(max_pool_connections=32, connect_timeout=5, retries=retries)
        )
        self.transfer_config = TransferConfig(
            # With threads, boto3 reads ahead by more than 100 MB per upload. Its other client ignores this setting.
            use_threads=False,
            preferred_transfer_client="classic",
            # boto3 cannot fit the parts to a stream whose length it does not know.
            multipart_chunksize=max(PART_BYTES, math.ceil(settings.MAX_FILE_BYTES / MAX_PARTS)),
        )
        self._clients: tuple[S3Client, S3Client] | None = None
        self._client_lock = threading.Lock()

    def __str__(self) -> str:
        return f"s3://{join(self.bucket_name, self.location)}"

    @property
    def client(self) -> "S3Client":
        """Return the one client of all threads. django-storages would make one for each, at 16 MB apiece."""
        return self._connect()[0]

    @as_storage_outage(*S3_ERRORS)
    def write(self, key: str, chunks: Iterable[bytes]) -> None:
        source = ChunkStream(chunks)
        # boto3 takes a short read for the end of the file, and a BufferedReader never gives one.
        self.client.upload_fileobj(io.BufferedReader(source), **self._object(key), Config=self.transfer_config)
        stored = self.client.head_object(**self._object(key))["ContentLength"]
        if stored != source.tell():
            raise Boto3Error(f"S3 kept {stored} of the {source.tell()} bytes of {key}")

    @as_storage_outage(*S3_ERRORS)
    def read(self, key: str, start: int, length: int) -> Reader:
        try:
            # No range can select nothing.
            selection: dict[str, Any] = {"Range": f"bytes={start}-{start + length - 1}"} if length else {}
            found = self.client.get_object(**self._object(key), **selection)
        except ClientError as error:
            if error.response["Error"]["Code"] in ("NoSuchKey", "InvalidRange"):
                raise DamagedBlob(key) from None
            raise
        if found["ContentLength"] < length:
            found["Body"].close()
            raise DamagedBlob(key)
        return found["Body"]

    @as_storage_outage(*S3_ERRORS)
    def remove(self, key: str) -> None:
        # Amazon answers 204 for a key that is not there, and Google Cloud Storage 404.
        with suppress(self.client.exceptions.NoSuchKey):
            self.client.delete_object(**self._object(key))

    @as_storage_outage(*S3_ERRORS)
    def check(self) -> None:
        _, impatient = self._connect()
        try:
            impatient.head_bucket(Bucket=self.bucket_name)
        except ClientError as error:
            # The answer to a HEAD has no body, and so gives no reason.
            if reason := REASONS.get(error.response["Error"]["Code"]):
                raise Boto3Error(f"the bucket {self.bucket_name} at {self.client.meta.endpoint_url} {reason}") from None
            raise

    @as_storage_outage(*S3_ERRORS)
    def has_blobs(self) -> bool:
        prefix = f"{self.location}/" if self.location else ""
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.bucket_name, Prefix=prefix, Delimiter="/"
        )
        folders = (each["Prefix"] for page in pages for each in page.get("CommonPrefixes", []))
        return any(re.fullmatch("[0-9a-f]{2}/", folder.removeprefix(prefix)) for folder in folders)

    def disconnect(self) -> None:
        for client in self._clients or ():
            client.close()

    def unfinished_writes(self) -> Iterator[tuple[str, str]]:
        prefix = f"{self.location}/" if self.location else ""
        with as_storage_outage(*S3_ERRORS):
            pages = self.client.get_paginator("list_multipart_uploads").paginate(Bucket=self.bucket_name, Prefix=prefix)
            for page in pages:
                for upload in page.get("Uploads", []):
                    yield upload["Key"].removeprefix(prefix), upload["UploadId"]

    @as_storage_outage(*S3_ERRORS)
    def abort_write(self, key: str, handle: str) -> None:
        with suppress(self.client.exceptions.NoSuchUpload):
            self.client.abort_multipart_upload(**self._object(key), UploadId=handle)

    def _connect(self) -> "tuple[S3Client, S3Client]":
        """Return the client for files, and one for probes that gives up soon. They share a session, to save memory."""
        with self._client_lock:
            if self._clients is None:
                make = partial(
                    self._create_session().client, "s3", region_name=self.region_name, endpoint_url=self.endpoint_url
                )
                impatient = Config(read_timeout=5, retries={"mode": "standard", "total_max_attempts": 2})
                self._clients = make(config=self.client_config), make(config=self.client_config.merge(impatient))
            return self._clients

    def _object(self, key: str) -> dict[str, Any]:
        return {"Bucket": self.bucket_name, "Key": join(self.location, key)}
