"""No transfer holds a transaction, or one of PostgreSQL's pooled connections, while its bytes flow."""

import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from packages_app.storage.folder import FolderStorage
from projects.models import Role
from tests.support.pages import signed_in

pytestmark = pytest.mark.django_db(transaction=True)

CONTENT = bytes(3 * 1024**2)
PAGE = "/team/vision/-/ml/candidates/1"
ARTIFACT = "{api}/ml/mlflow/api/2.0/mlflow-artifacts/artifacts/candidate:1/weights"
MODEL_FILE = "{api}/packages/ml_models/candidate:1/files/weights"
GENERIC_FILE = "{api}/packages/generic/ml_experiment_0/1/weights"


def holds_the_database():
    return connection.in_atomic_block or (connection.vendor == "postgresql" and connection.connection is not None)


class WatchedStream(io.BytesIO):
    """Notes at each read whether the database is held."""

    def __init__(self, content):
        super().__init__(content)
        self.held = set()

    def read(self, size=-1):
        self.held.add(holds_the_database())
        return super().read(size)


def form(field):
    return encode_multipart(BOUNDARY, {field: SimpleUploadedFile("weights", CONTENT)})


@pytest.fixture
def client(project, api):
    """It has both a session and a token, and there is one candidate."""
    api.new_run()
    client = Client(headers={"Private-Token": api.token})
    client.cookies = signed_in(project, Role.DEVELOPER).cookies
    return client


def test_an_upload_holds_no_connection(api, client):
    for method, url, body, content_type, status in [
        ("POST", f"{PAGE}/upload", form("uploads"), MULTIPART_CONTENT, 302),
        ("PUT", ARTIFACT, CONTENT, "application/octet-stream", 200),
        ("PUT", MODEL_FILE, CONTENT, "application/octet-stream", 201),
        ("PUT", GENERIC_FILE, form("file"), MULTIPART_CONTENT, 201),
        ("PUT", ARTIFACT.replace("candidate:1", "candidate:2"), CONTENT, "application/octet-stream", 404),
    ]:
        stream = WatchedStream(body)
        response = client.generic(method, url.format(api=api.root), body, content_type, **{"wsgi.input": stream})

        assert response.status_code == status, url
        # The body of a request that is refused at once is left to the server.
        assert (stream.tell(), stream.held) == ((0, set()) if status == 404 else (len(body), {False})), url


def test_a_download_a_zip_and_a_preview_hold_no_connection(api, client, monkeypatch):
    api.upload("candidate:1/weights", CONTENT)
    pages = [f"{PAGE}/artifacts/{rest}" for rest in ("weights?download", "weights?embed", "weights")]

    for url in [ARTIFACT, MODEL_FILE, GENERIC_FILE, f"{PAGE}/artifacts?download", *pages]:
        stream = WatchedStream(CONTENT)
        monkeypatch.setattr(FolderStorage, "read", lambda *arguments, stream=stream: stream)
        response = client.get(url.format(api=api.root))
        held_while_sending = {holds_the_database() for _ in response}

        assert (response.status_code, stream.held, held_while_sending) == (200, {False}, {False}), url
