"""A private S3 server: SeaweedFS."""

import json
import os
import signal
import subprocess
import uuid
from contextlib import suppress
from functools import cache

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.processes import ROOT, free_port, program, wait_until

KEYS = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummysecret"}


@cache
def _client(endpoint):
    impatient = Config(retries={"total_max_attempts": 1}, read_timeout=20)
    return boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", config=impatient, **KEYS)


class S3Server:
    """SeaweedFS with one bucket. It holds only plain values, so that another process can use a pickled copy."""

    def __init__(self, folder):
        weed = program("weed", also_in=[ROOT / ".cache/seaweedfs/bin"])
        credentials = {"accessKey": KEYS["aws_access_key_id"], "secretKey": KEYS["aws_secret_access_key"]}
        identity = {"name": "test", "credentials": [credentials], "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {
            f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        }
        self._folder = folder
        self._command = [
            *(weed, "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-s3", "-s3.port.iceberg=0", f"-s3.config={folder / 's3.json'}"),
            *("-master.volumeSizeLimitMB=1024", "-volume.max=64", "-volume.preStopSeconds=0"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        self.endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        self.bucket = "shortlist"

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.close()

    @property
    def client(self):
        return _client(self.endpoint)

    def start(self):
        with (self._folder / "log").open("a") as log:
            self._pid = subprocess.Popen(
                self._command, stdout=log, stderr=log, cwd=self._folder, start_new_session=True
            ).pid
        try:
            wait_until(self._takes_a_write, "SeaweedFS")
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        with suppress(ProcessLookupError, ChildProcessError):
            os.killpg(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)

    def close(self):
        self.stop()

    def new_storage_url(self):
        """A value for SHORTLIST_STORAGE_URL that holds nothing yet."""
        return f"s3://{self.bucket}/{uuid.uuid4().hex}?endpoint_url={self.endpoint}"

    def _takes_a_write(self):
        try:
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket=self.bucket)
            return self.client.put_object(Bucket=self.bucket, Key="ready", Body=b"x" * 4096)
        except (BotoCoreError, ClientError):
            return None
