from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured

from config import environment

pytestmark = pytest.mark.once
DATA = Path("/data")


def test_values_are_read_as_people_type_them(monkeypatch):
    monkeypatch.setenv("SHORTLIST_TRUSTED_PROXIES", " 10.1.2.3/8,::1 , 127.0.0.1\r\n")
    assert environment.networks("TRUSTED_PROXIES") == ["10.0.0.0/8", "::1/128", "127.0.0.1/32"]
    assert environment.public_url("HTTPS://ML.Example.test/tools/ml/").geturl() == "https://ml.example.test/tools/ml"
    database = environment.database("postgres://me:p%2Fw@db:6432/ml?sslmode=require", DATA)
    assert (database["PASSWORD"], database["PORT"], database["OPTIONS"]["sslmode"]) == ("p/w", 6432, "require")
    assert environment.storage("file:///srv/a%20b", DATA)["OPTIONS"] == {"location": Path("/srv/a b")}
    bucket = environment.storage("s3://ml/a/b/?region_name=eu-west-1", DATA)["OPTIONS"]
    assert bucket == {"bucket_name": "ml", "location": "a/b", "region_name": "eu-west-1"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://me:hunter2@db/ml"),
        ("DATABASE_URL", "postgresql://me:hunter2/x@db/ml"),
        ("DATABASE_URL", "postgresql://me:hunter2@[db/ml"),
        ("DATABASE_URL", "postgresql://me:hunter2@db"),
        ("DATABASE_URL", "sqlite://"),
        ("STORAGE_URL", "gs://bucket"),
        ("STORAGE_URL", "s3://bucket?secret_key=hunter2"),
        ("STORAGE_URL", "s3://key:hunter2@bucket"),
        ("STORAGE_URL", "s3://bucket?endpoint_url=minio:9000"),
        ("STORAGE_URL", "s3://bucket?addressing_style=dns"),
        ("PUBLIC_URL", "ml.example.test"),
        ("PUBLIC_URL", "https://ml.example.test:port"),
        ("IDLE_TIMEOUT", "1m"),
        ("IDLE_TIMEOUT", "0"),
    ],
)
def test_a_wrong_value_is_refused_by_name_and_shows_no_password(monkeypatch, name, value):
    monkeypatch.setenv(f"SHORTLIST_{name}", value)
    read = {
        "DATABASE_URL": lambda: environment.database(value, DATA),
        "STORAGE_URL": lambda: environment.storage(value, DATA),
        "PUBLIC_URL": lambda: environment.public_url(value),
        "IDLE_TIMEOUT": lambda: environment.number(name, 60),
    }[name]

    with pytest.raises(ImproperlyConfigured, match=f"SHORTLIST_{name}") as refusal:
        read()

    assert "hunter2" not in str(refusal.value)


def test_those_who_start_together_get_one_private_key(tmp_path):
    with ThreadPoolExecutor(8) as threads:
        [key] = set(threads.map(environment.stored_secret_key, [tmp_path] * 8))

    [file] = tmp_path.iterdir()
    assert (file.read_text(), file.stat().st_mode & 0o777) == (key, 0o600)
    assert len(key) >= 50
