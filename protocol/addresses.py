"""The addresses by which clients name files: what follows `mlflow-artifacts:/`, and URIs that lead elsewhere."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from urllib.parse import SplitResult, urlsplit

from protocol import limits
from protocol.errors import invalid_value
from protocol.paths import clean_path

SCHEME = "mlflow-artifacts"


class Owner(Enum):
    """The kinds of thing that an address can lead to."""

    CANDIDATE = auto()
    LOGGED_MODEL = auto()
    VERSION = auto()
    TRACE = auto()


@dataclass(frozen=True, slots=True)
class Address:
    """A parsed address: whose files it names, and which path among them."""

    owner: Owner
    key: str
    """A run id or an iid, or the id of a logged model, a version or a trace."""
    path: str = ""
    is_handle: bool = False
    """Whether it is one of GitLab's forms: `candidate:<iid>`, or a bare version id."""


_PATH = r"(?:/(?P<path>.*))?"
# In MLflow's layout the id alone decides, whatever stands before it: a moved candidate keeps its URI.
_FORMS = [
    (re.compile(rf"candidate:(?P<key>[^/]*){_PATH}"), Owner.CANDIDATE, True),
    (re.compile(rf"versions/(?P<key>[0-9]+)/artifacts{_PATH}"), Owner.VERSION, False),
    (re.compile(rf"[0-9]+/traces/(?P<key>[^/]+)/artifacts{_PATH}"), Owner.TRACE, False),
    (re.compile(rf"(?:[^/]+/)*?(?P<key>[0-9a-f][0-9a-f-]{{31,35}}|m-[0-9a-f]{{32}})/artifacts{_PATH}"), None, False),
    (re.compile(rf"(?P<key>[0-9]+){_PATH}"), Owner.VERSION, True),
]


def parse_address(address: str) -> Address | None:
    """Parse what follows `mlflow-artifacts:/`. Return None if it has no form that Shortlist hands out."""
    clean_path(address)
    for pattern, owner, is_handle in _FORMS:
        if match := pattern.fullmatch(address):
            key = match["key"]
            owner = owner or (Owner.LOGGED_MODEL if key.startswith("m-") else Owner.CANDIDATE)
            return Address(owner, key, clean_path(match["path"] or ""), is_handle)
    return None


def experiment_location(experiment_number: int) -> str:
    return f"{SCHEME}:/{experiment_number}"


def candidate_uri(location: str, run_id: str) -> str:
    return _below(location, f"{run_id}/artifacts")


def logged_model_uri(location: str, model_id: str) -> str:
    return _below(location, f"models/{model_id}/artifacts")


def version_uri(version_id: int) -> str:
    # Clients cut the last segment off a download URI, so the id cannot be the last.
    return f"{SCHEME}:/versions/{version_id}/artifacts"


def trace_uri(experiment_number: int, trace_id: str) -> str:
    """Return the URI of a trace's files. It is always on this server, since spans can be searched only here."""
    return f"{SCHEME}:/{experiment_number}/traces/{trace_id}/artifacts"


def served_path(uri: str) -> str | None:
    """Return what follows `mlflow-artifacts:/`, or None if the files are kept somewhere else."""
    parts = urlsplit(uri)
    return parts.path.lstrip("/") if parts.scheme == SCHEME else None


def unless_served(uri: str) -> str:
    """Return the URI if it leads outside this server, and else nothing."""
    return uri if served_path(uri) is None else ""


def check_uri(field: str, uri: str) -> SplitResult:
    """Parse a URI, and refuse one that would make clients send their token to another host."""
    limits.check_name(field, uri, limits.URI)
    try:
        parts = urlsplit(uri.strip())
    except ValueError as error:
        raise invalid_value(field, uri, f"It is not a URI ({error}).") from None
    if parts.scheme in ("http", "https") or (parts.scheme in (SCHEME, "runs", "models") and parts.netloc):
        raise invalid_value(field, uri, "Clients would send their token to that host. Leave the host out.")
    return parts


def _below(location: str, path: str) -> str:
    base, mark, query = location.partition("?")
    return f"{base.rstrip('/')}/{path}{mark}{query}"
