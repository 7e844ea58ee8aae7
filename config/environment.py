"""Turns the SHORTLIST_* variables into the shapes that Django's settings take."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from email.utils import parseaddr
from ipaddress import ip_network
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from database.disk import sync_file
from protocol.sizes import parse_size

_known: set[str] = set()


def text(name: str) -> str:
    """Return the variable SHORTLIST_<name>, or an empty string."""
    _known.add(name)
    return os.environ.get(f"SHORTLIST_{name}", "").strip()


def unknown_names() -> list[str]:
    """List the SHORTLIST_* variables that no setting reads, except those that Kubernetes sets for a service."""
    given = (name for name in os.environ if name.startswith("SHORTLIST_") and not re.search("_PORT|_SERVICE_", name))
    return sorted(name for name in given if name.removeprefix("SHORTLIST_") not in _known)


def items(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def number(name: str, default: int) -> int:
    value = text(name) or str(default)
    if not value.isdecimal() or int(value) < 1:
        raise ImproperlyConfigured(f"SHORTLIST_{name} must be a positive whole number, not '{value}'.")
    return int(value)


def size(name: str) -> int | None:
    """Return the bytes of a variable such as 500GB, or None if it is not set."""
    try:
        return parse_size(text(name)) if text(name) else None
    except ValueError as error:
        raise ImproperlyConfigured(f"SHORTLIST_{name} cannot be '{text(name)}'. {error}") from None


def choice(name: str, *choices: str) -> str:
    """Return a variable that is one of the choices, by default the first."""
    value = text(name).lower() or choices[0]
    if value not in choices:
        raise ImproperlyConfigured(f"SHORTLIST_{name} must be {' or '.join(choices)}, not '{text(name)}'.")
    return value


def bearer_token(name: str) -> str:
    """Return a variable that a client has to send in a header."""
    if not re.fullmatch(r"[!-~]*", token := text(name)):
        raise ImproperlyConfigured(
            f"SHORTLIST_{name} must be ASCII without spaces, such as the output of `openssl rand -hex 32`."
        )
    return token


def networks(name: str) -> list[str]:
    try:
        return [str(ip_network(item, strict=False)) for item in items(name)]
    except ValueError as error:
        raise ImproperlyConfigured(
            f"SHORTLIST_{name} takes addresses and networks, such as 10.0.0.0/8: {error}."
        ) from None


def hosts(name: str) -> list[str]:
    """Return a variable's host names without schemes and ports, since Django compares the host alone."""
    found = (_split(name, item if "//" in item else f"//{item}").hostname for item in items(name))
    return [host_in_url(host) for host in found if host]


def host_in_url(host: str) -> str:
    """Put an IPv6 address in brackets, and leave any other host as it is."""
    return f"[{host}]" if ":" in host else host


def public_url(url: str) -> SplitResult:
    """Check SHORTLIST_PUBLIC_URL, and return its parts."""
    parts = _split("PUBLIC_URL", url.rstrip("/"))
    if url and (parts.scheme not in ("http", "https") or not parts.hostname or re.search("[?#@]", url)):
        raise ImproperlyConfigured("SHORTLIST_PUBLIC_URL must look like https://host/optional/prefix.")
    # Browsers leave the usual port out of the origin that they send.
    return parts._replace(netloc=parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80"))


def database(url: str, data_dir: Path) -> dict[str, Any]:
    """Return the entry of DATABASES for SHORTLIST_DATABASE_URL."""
    # SQLAlchemy, and so MLflow, names a driver after the scheme.
    parts = _split("DATABASE_URL", re.sub(r"^(\w+)\+\w+:", r"\1:", url))
    if not url:
        return _sqlite(data_dir / "shortlist.sqlite3")
    if parts.scheme not in ("sqlite", "postgres", "postgresql"):
        raise ImproperlyConfigured("SHORTLIST_DATABASE_URL must start with postgresql:// or sqlite:///.")
    if not parts.path.strip("/"):
        raise ImproperlyConfigured("SHORTLIST_DATABASE_URL must end in the database's name, or its file's path.")
    if parts.scheme != "sqlite":
        return _postgresql(parts._replace(path=parts.path.rstrip("/")))
    if parts.netloc or parts.query:
        raise ImproperlyConfigured("SHORTLIST_DATABASE_URL must be sqlite:///relative/path or sqlite:////full/path.")
    return _sqlite(Path(unquote(parts.path.removeprefix("/"))).expanduser().resolve())


def _postgresql(url: SplitResult) -> dict[str, Any]:
    from database.postgresql import Connection  # An instance on SQLite is spared the driver.

    config: dict[str, Any] = environ.Env.db_url_config(f"postgresql://{url.netloc}{url.path}")
    # Read here, so that they all go to libpq. django-environ would take some for settings of Django's.
    given = dict(parse_qsl(url.query))
    config["OPTIONS"] = {
        "connect_timeout": 5,
        **given,
        # A connection per thread would take two nodes past PostgreSQL's default limit, and is no faster.
        # The pool doubles its pause between tries to reconnect. If it soon gives up, the next request starts anew.
        "pool": {"connection_class": Connection, "min_size": 1, "max_size": 8, "timeout": 15, "reconnect_timeout": 3},
        # Only database.statements prepares anything: the ORM's cursors cannot.
        "prepare_threshold": 2,
    }
    return config


def _sqlite(path: Path) -> dict[str, Any]:
    options = {
        # In any other mode, a transaction that reads and then writes fails at once instead of waiting its turn.
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        # The log grows while a backup holds its snapshot, and the limit lets it shrink again.
        "init_command": (
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA journal_size_limit=67108864;"
            # Without it, a commit on macOS stops at the drive's cache. Other systems ignore it.
            "PRAGMA fullfsync=ON;"
            # Debian's build would write zeros over each freed page, and so write every frame of metrics twice.
            "PRAGMA secure_delete=FAST;"
            # Rarer checkpoints copy a busy page once for many commits. The cache is 8 MB at most, per thread.
            "PRAGMA wal_autocheckpoint=4000; PRAGMA cache_size=-8000"
        ),
    }
    return {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "CONN_MAX_AGE": None, "OPTIONS": options}


def storage(url: str, data_dir: Path) -> dict[str, Any]:
    """Return the entry of STORAGES for SHORTLIST_STORAGE_URL."""
    parts = _split("STORAGE_URL", url)
    # A URL in stray quotes has no scheme either.
    if (parts.scheme == "file" or (not parts.scheme and "://" not in url)) and not parts.netloc:
        folder = Path(unquote(parts.path) if parts.scheme else url).expanduser() if url else data_dir / "files"
        return {"BACKEND": "packages_app.storage.folder.FolderStorage", "OPTIONS": {"location": folder.resolve()}}
    if parts.scheme != "s3" or not parts.netloc:
        raise ImproperlyConfigured("SHORTLIST_STORAGE_URL must be a folder, file:///folder or s3://bucket/prefix.")
    if "@" in parts.netloc:
        raise ImproperlyConfigured(
            "SHORTLIST_STORAGE_URL takes no keys. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    options = dict(parse_qsl(parts.query))
    if not options.get("endpoint_url", "https://").lower().startswith(("http://", "https://")):
        raise ImproperlyConfigured("The endpoint_url in SHORTLIST_STORAGE_URL must start with https:// or http://.")
    if options.get("addressing_style", "auto") not in ("auto", "path", "virtual"):
        raise ImproperlyConfigured("The addressing_style in SHORTLIST_STORAGE_URL must be auto, path or virtual.")
    if unknown := sorted(options.keys() - {"endpoint_url", "region_name", "addressing_style"}):
        raise ImproperlyConfigured(
            f"SHORTLIST_STORAGE_URL takes endpoint_url, region_name and addressing_style, not {unknown[0]}."
        )
    return {
        "BACKEND": "packages_app.storage.bucket.BucketStorage",
        "OPTIONS": {"bucket_name": parts.netloc, "location": parts.path.strip("/"), **options},
    }


class MailServer(NamedTuple):
    host: str = ""
    port: int = 25
    user: str = ""
    password: str = ""
    starts_tls: bool = False
    is_tls: bool = False
    sender: str = ""


def mail(url: str, public_host: str | None) -> MailServer:
    """Read SHORTLIST_EMAIL_URL. Mail leaves this machine encrypted, unless the URL says otherwise."""
    if not url:
        return MailServer()
    parts = _split("EMAIL_URL", url)
    options = dict(parse_qsl(parts.query.replace("+", "%2B")))
    if parts.scheme not in ("smtp", "smtps") or not parts.hostname:
        raise ImproperlyConfigured("SHORTLIST_EMAIL_URL must look like smtp://user:password@host:587, or smtps://.")
    if options.keys() - {"from", "tls"} or options.get("tls", "on") not in ("on", "off"):
        raise ImproperlyConfigured("SHORTLIST_EMAIL_URL takes only the parameters from=ADDRESS and tls=on or tls=off.")
    if not public_host:
        raise ImproperlyConfigured("SHORTLIST_EMAIL_URL needs SHORTLIST_PUBLIC_URL, for the links in its mail.")
    sender = options.get("from", f"Shortlist <shortlist@{host_in_url(public_host)}>")
    if not sender.isprintable() or not re.fullmatch(r"\S+@\S+", parseaddr(sender)[1]):
        raise ImproperlyConfigured("The from in SHORTLIST_EMAIL_URL must be one mail address.")
    is_tls, is_local = parts.scheme == "smtps", parts.hostname in ("localhost", "127.0.0.1", "::1")
    starts_tls = not is_tls and options.get("tls", "off" if is_local else "on") == "on"
    port = parts.port or (465 if is_tls else 587 if parts.username else 25)
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    # Django would skip the login without a password, and smtplib cannot encode more than ASCII.
    if bool(user) != bool(password) or not (user + password).isascii():
        raise ImproperlyConfigured("A login in SHORTLIST_EMAIL_URL needs both a user and a password, in ASCII.")
    return MailServer(parts.hostname, port, user, password, starts_tls, is_tls, sender)


def issuer(name: str) -> str:
    """Return the address of the sign-on provider. That of its discovery document will do."""
    url = text(name).rstrip("/").removesuffix("/.well-known/openid-configuration")
    parts = _split(name, url)
    is_local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    if url and (not (is_local or parts.scheme == "https") or not parts.hostname or re.search(r"[?#@\s]", url)):
        raise ImproperlyConfigured(f"SHORTLIST_{name} must look like https://host/path. Only localhost may use http.")
    return url


def sign_on_rules(name: str) -> list[str]:
    """Return who may have an account: `invited`, `everyone`, `domain:NAME` and `group:NAME`, by default the first."""
    rules = []
    # A group's name may have spaces, so it ends only at a comma, a line end or the next rule.
    for item in re.findall(r"(?i)group:.*?(?=[,;\n]|\s(?:group|domain):|$)|(?:domain:\s*)?[^\s,;]+", text(name)):
        if item.lower() in ("invited", "everyone"):
            rules.append(item.lower())
        elif group := re.fullmatch(r"(?i)group:\s*(\S.*)", item.strip()):
            rules.append(f"group:{group[1]}")
        elif domain := re.fullmatch(r"(?:domain:\s*)?@?([\w-]+(?:\.[\w-]+)+)", item.lower()):
            rules.append(f"domain:{domain[1]}")
        else:
            raise ImproperlyConfigured(
                f"SHORTLIST_{name} takes invited, everyone, domain:example.com and group:NAME, not '{item}'."
            )
    return rules or ["invited"]


def check_sign_on(*values: str, has_passwords: bool) -> None:
    """Refuse a part of the three settings that single sign-on needs, or a server that nobody could sign in to."""
    needed = "SHORTLIST_OIDC_ISSUER, SHORTLIST_OIDC_CLIENT_ID and SHORTLIST_OIDC_CLIENT_SECRET"
    if any(values) and not all(values):
        raise ImproperlyConfigured(f"Single sign-on needs all of {needed}.")
    if not (has_passwords or any(values)):
        raise ImproperlyConfigured(f"SHORTLIST_PASSWORDS=off needs single sign-on: set {needed}.")


def stored_secret_key(data_dir: Path) -> str:
    """Return the key that is kept in the data folder, making it on first use."""
    path = data_dir / "secret_key"
    if not path.exists():
        # A link appears whole or not at all, so processes that start together end up with the same key.
        with tempfile.NamedTemporaryFile("w", dir=data_dir) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            sync_file(draft)
            os.link(draft.name, path)
    return path.read_text().strip()


def _split(name: str, url: str) -> SplitResult:
    """Split a variable's URL. The error leaves the URL out, since it may hold a password."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        raise ImproperlyConfigured(
            f"SHORTLIST_{name} has a host or port that cannot be read. In a password, write / ? # as %2F %3F %23."
        ) from None
    return parts
