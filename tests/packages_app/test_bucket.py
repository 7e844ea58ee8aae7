import re
from types import SimpleNamespace

import pytest

from packages_app.storage import StorageOutage
from packages_app.storage.bucket import BucketStorage
from tests.support.gitlab import Loopback


@pytest.mark.once
@pytest.mark.parametrize(("limit", "part"), [(50 * 1024**3, 8 * 1024**2), (10**12, 10**8)])
def test_the_largest_file_fits_in_the_ten_thousand_parts_that_s3_takes(settings, limit, part):
    settings.MAX_FILE_BYTES = limit

    assert BucketStorage(bucket_name="ml").transfer_config.multipart_chunksize == part


@pytest.mark.once
@pytest.mark.parametrize(
    ("bucket", "secret", "words"),
    [
        ("nowhere", "dummysecret", "nowhere at http.* does not exist"),
        ("shortlist", "wrong", "these credentials"),
    ],
)
def test_a_check_says_why_the_bucket_cannot_be_used(s3, bucket, secret, words):
    storage = BucketStorage(bucket_name=bucket, endpoint_url=s3.endpoint, access_key="dummy", secret_key=secret)

    with pytest.raises(StorageOutage) as outage:
        storage.check()

    assert re.search(words, str(outage.value.__cause__))


def failure(status, code):
    return status, f"<Error><Code>{code}</Code><Message>No.</Message></Error>".encode()


@pytest.fixture
def store(monkeypatch):
    """A bucket that gives the `answers` in turn, and then the last one for good. boto3 does not wait between them."""
    monkeypatch.setattr("botocore.endpoint.time", SimpleNamespace(sleep=lambda seconds: None))
    answers = []
    with Loopback(lambda *request: answers.pop(0) if answers[1:] else answers[0]) as server:
        server.answers = answers
        server.storage = BucketStorage(bucket_name="ml", endpoint_url=server.url, access_key="a", secret_key="b")
        yield server


@pytest.mark.once
def test_removing_a_missing_key_is_no_error_but_a_missing_bucket_is(store):
    store.answers += [failure(404, "NoSuchKey"), failure(404, "NoSuchBucket")]

    store.storage.remove("gone")

    with pytest.raises(StorageOutage):
        store.storage.remove("gone")


@pytest.mark.once
@pytest.mark.parametrize(("variables", "attempts"), [({}, 3), ({"AWS_MAX_ATTEMPTS": "6"}, 6)])
def test_files_get_boto3s_retries_and_a_probe_gives_up_sooner(store, monkeypatch, variables, attempts):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    slow_down = failure(503, "SlowDown")
    store.answers += [*[slow_down] * (attempts - 1), (200, b"x"), (503, b"")]

    assert store.storage.read("key", 0, 1).read(1) == b"x"
    with pytest.raises(StorageOutage):
        store.storage.check()

    assert [method for method, *_ in store.requests] == ["GET"] * attempts + ["HEAD"] * 2
