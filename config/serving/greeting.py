"""What `serve` says at its start. The first password and token never go into a log."""

import os
import shlex
import sys
from pathlib import Path

from django.conf import settings
from django.db import connection

from database.disk import sync_file
from operations.instance import FIRST_USER, Bootstrap
from packages_app.storage import blob_storage
from web import links


def credentials_file() -> Path:
    return settings.DATA_DIR / "initial_credentials"


def keep_credentials(origin: str, made: Bootstrap) -> None:
    """Write the new secrets to a file that only its owner reads, unless a terminal will show them."""
    if _on_terminal() or not (_new_password(made) or made.token):
        return
    lines = ["# Delete this file once you have kept what is in it."]
    if password := _new_password(made):
        lines.append(f"# Sign in at {links.site_url(origin)}/ as {FIRST_USER} with the password {password}")
    if made.project and made.token:
        lines.append(links.export_lines(origin, made.project, made.token))
    credentials_file().unlink(missing_ok=True)
    with os.fdopen(os.open(credentials_file(), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        print(*lines, sep="\n", file=file)
        sync_file(file)


def greet(origin: str, made: Bootstrap) -> None:
    """Say where the server is, how to sign in, and how to connect a client."""
    _say(f"\nShortlist is at {links.site_url(origin)}/ with {_describe_data()}")
    if settings.PUBLIC_URL:
        _say(f"This node listens on {origin}")
    password = _new_password(made)
    if settings.OIDC_ISSUER:
        _say(f"The sign-on provider must allow the redirect URI {links.site_url(origin)}/users/sign_on/callback")
    if not settings.PASSWORDS:
        _say(f"Passwords are off. `sign_in_link NAME` lets in {FIRST_USER}, or anyone else, without the provider.")
    elif made.admin_password is None:
        _say("Sign in there. `changepassword NAME` sets a new password.")
    elif not password:
        _say(f"Sign in as {FIRST_USER}, with the password in SHORTLIST_ADMIN_PASSWORD.")
    elif _on_terminal():
        _say(f"Sign in as {FIRST_USER} with the password {password} (shown only now).")
    if not (made.project and made.token):
        _say("A project's Settings page, or `create_token --project ID`, makes a token for the clients.")
    elif _on_terminal():
        _say("Point the MLflow client or the wandb client at it (the token is shown only now):\n")
        print(links.export_lines(origin, made.project, made.token), flush=True)
    if (password or made.token) and not _on_terminal():
        secrets = filter(None, [password and f"the password of {FIRST_USER}", made.token and "a token for the client"])
        _say(f"To see {' and '.join(secrets)}, run:\n\n    cat {shlex.quote(str(credentials_file()))}")
    _say("")


def _new_password(made: Bootstrap) -> str | None:
    return None if settings.ADMIN_PASSWORD or not settings.PASSWORDS else made.admin_password


def _on_terminal() -> bool:
    return sys.stdout.isatty() and sys.stderr.isatty()


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _describe_data() -> str:
    database, storage = connection.settings_dict["NAME"], blob_storage()
    if connection.vendor == "postgresql":
        return f"the PostgreSQL database {database}, and its files in {storage}"
    if Path(database).parent == Path(str(storage)).parent == settings.DATA_DIR:
        return f"its data in {settings.DATA_DIR}"
    return f"the database {database}, and its files in {storage}"
