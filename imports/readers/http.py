"""Talks to the source server with MLflow's credential and TLS variables. Credentials go to that server alone."""

import configparser
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urljoin, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter, Retry
from requests.auth import AuthBase, HTTPBasicAuth

from imports.records import CHUNK_BYTES, Content
from imports.report import SourceUnavailable, Unreadable
from protocol.errors import shorten

MAX_REDIRECTS = 5


class Refused(Unreadable):
    """The source answered with an error."""

    def __init__(self, response: requests.Response) -> None:
        self.status, self.code, message = response.status_code, "", response.reason
        try:
            body = response.json()
            self.code, message = body.get("error_code", ""), body.get("message") or body.get("error") or message
        except (ValueError, AttributeError):
            pass
        super().__init__(f"the server answers {self.status} to {urlsplit(response.url).path}: {shorten(message)}")

    @property
    def is_unknown_route(self) -> bool:
        return self.status in (404, 405, 501) and self.code != "RESOURCE_DOES_NOT_EXIST"


class _Retry(Retry):
    """Tries again after an outage, but not where MLflow answers 503 for a feature that is switched off."""

    def increment(self, method: Any = None, url: Any = None, response: Any = None, *args: Any, **options: Any) -> Self:
        # MLflow says so in plain text. An error in JSON is left unread, for `Refused`.
        if response and response.status == 503 and "json" not in response.headers.get("Content-Type", ""):
            text = response.read(500).decode(errors="replace")
            if re.match(r"Endpoint: \S+ disabled ", text):
                response.close()
                raise Unreadable(f"the server answers 503: {text}")
        return super().increment(method, url, response, *args, **options)


class _Bearer(AuthBase):
    """Sends a token. With none it still takes the place of requests' default, which would read ~/.netrc."""

    def __init__(self, token: str = "") -> None:
        self._token = token

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request


class Client:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            self._origin = _origin(url)
        except ValueError:
            raise SourceUnavailable("The source's URL must look like https://host:port/optional/path.") from None
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self._timeout = _number("MLFLOW_HTTP_REQUEST_TIMEOUT", 120) or None
        self._own, self._anonymous = _session(), _session()
        self._own.auth = _credentials(unquote(parts.username or ""), unquote(parts.password or ""))
        self._own.cert = _file("MLFLOW_TRACKING_CLIENT_CERT_PATH") or None
        if workspace := _variable("MLFLOW_WORKSPACE"):
            self._own.headers["X-MLFLOW-WORKSPACE"] = workspace
        self._verify = _file("MLFLOW_TRACKING_SERVER_CERT_PATH") or not is_on("MLFLOW_TRACKING_INSECURE_TLS")
        if not self._verify:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)

    def close(self) -> None:
        self._own.close()
        self._anonymous.close()

    def api(self, route: str) -> str:
        return f"{self.url}/api/2.0/{route}"

    def call(self, method: str, url: str, /, **arguments: Any) -> Any:
        """Call a route and return its JSON. Only reads are ever called, though MLflow's searches are POSTs."""
        response = self._send(method, url, **{"params" if method == "GET" else "json": arguments})
        try:
            return response.json()
        except ValueError:
            raise Unreadable(f"the answer to {urlsplit(url).path} is not JSON. Is it a sign-in page?") from None

    def pages(self, method: str, url: str, field: str, /, **arguments: Any) -> Iterator[Any]:
        """Yield the items of a paged route, a page at a time."""
        while True:
            reply = self.call(method, url, **arguments)
            yield [each for each in reply.get(field) or () if each]
            token = reply.get("next_page_token")
            if not token:
                return
            if token == arguments.get("page_token"):
                raise Unreadable(f"the server gives the same page of {field} again and again.")
            arguments["page_token"] = token

    def each(self, method: str, url: str, field: str, /, **arguments: Any) -> Iterator[Any]:
        """Yield the items of a paged route one by one."""
        for page in self.pages(method, url, field, **arguments):
            yield from page

    @contextmanager
    def download(self, url: str, size: int | None, /, **arguments: Any) -> Iterator[Content]:
        with self._send("GET", url, params=arguments, stream=True, headers={"Accept-Encoding": "identity"}) as response:
            yield Content(response.headers.get("ETag", ""), _chunks(response, size))

    def _send(self, method: str, url: str, **options: Any) -> requests.Response:
        for _ in range(MAX_REDIRECTS):
            is_own = _origin(url) == self._origin
            try:
                response = (self._own if is_own else self._anonymous).request(
                    method, url, allow_redirects=False, timeout=self._timeout, verify=self._verify, **options
                )
            # requests lets some faults of a URL or a header through as they are.
            except (requests.RequestException, ValueError) as error:
                # MLflow 2 hangs up on some file names, so one download tells nothing about the server.
                raise (Unreadable if options.get("stream") else SourceUnavailable)(_explain(url, error)) from None
            if not response.is_redirect:
                break
            response.close()
            url, options["params"] = urljoin(url, response.headers["Location"]), None
            # A download may go on to an object store. It gets there with no credential and no certificate.
            if _origin(url) != self._origin and not options.get("stream"):
                raise SourceUnavailable(
                    f"{self.url} redirects to {url.partition('?')[0]}, which is not given your credentials. If that is "
                    "the server's address, import from there."
                )
        if response.status_code == 401 and is_own:
            raise SourceUnavailable(
                f"{self.url} answers 401 Unauthorized. Set MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and "
                "MLFLOW_TRACKING_PASSWORD, for the source. GitLab wants the Developer role and the api scope."
            )
        if response.status_code != 200:
            raise Refused(response)
        return response


def is_on(name: str) -> bool:
    """Say whether an environment variable is set to true."""
    return _variable(name).lower() in ("true", "1")


def _session() -> requests.Session:
    session = requests.Session()
    session.auth = _Bearer()
    retries = _Retry(
        total=_number("MLFLOW_HTTP_REQUEST_MAX_RETRIES", 5),
        connect=2,
        read=2,
        other=0,
        backoff_factor=0.5,
        status_forcelist=(408, 429, 502, 503, 504),
        allowed_methods=None,
        raise_on_status=False,
    )
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retries))
    return session


def _credentials(username: str, password: str) -> AuthBase:
    """Return the credentials for the source. As in MLflow, a name and a password win over a token."""
    saved = configparser.ConfigParser(interpolation=None)
    try:
        saved.read(Path("~/.mlflow/credentials").expanduser())
    except (configparser.Error, UnicodeError):
        raise SourceUnavailable("~/.mlflow/credentials is not an INI file with a section [mlflow].") from None
    username, password = (
        given or os.environ.get(name) or saved.get("mlflow", name, fallback="")
        for given, name in ((username, "MLFLOW_TRACKING_USERNAME"), (password, "MLFLOW_TRACKING_PASSWORD"))
    )
    if username and password:
        return HTTPBasicAuth(username.encode(), password.encode())
    if not re.fullmatch(r"[ -~]*", token := _variable("MLFLOW_TRACKING_TOKEN")):
        raise SourceUnavailable("MLFLOW_TRACKING_TOKEN has a character that no token has.")
    return _Bearer(token)


def _chunks(response: requests.Response, size: int | None) -> Iterator[bytes]:
    received = 0
    try:
        # Some servers label a .gz file as an encoding. Its bytes are wanted as they are.
        for chunk in response.raw.stream(CHUNK_BYTES, decode_content=False):
            received += len(chunk)
            yield chunk
    except (urllib3.exceptions.HTTPError, OSError) as error:
        raise Unreadable(f"the download broke off: {error}") from None
    if size is not None and received != size:
        raise Unreadable(f"the server lists it with {size} bytes, and sent {received}.")


def _explain(url: str, error: Exception) -> str:
    cause: BaseException = error
    while deeper := cause.__cause__ or cause.__context__:
        cause = deeper
    hint = ""
    if isinstance(error, requests.exceptions.SSLError):
        hint = " See MLFLOW_TRACKING_SERVER_CERT_PATH and MLFLOW_TRACKING_CLIENT_CERT_PATH."
    return f"{urlsplit(url).netloc or 'The source'} cannot be reached: {str(cause).rstrip('.')}.{hint}"


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _number(name: str, default: int) -> int:
    if not (value := _variable(name) or str(default)).isdecimal():
        raise SourceUnavailable(f"{name} must be a whole number, not '{value}'.")
    return int(value)


def _file(name: str) -> str:
    if (path := _variable(name)) and not Path(path).exists():
        raise SourceUnavailable(f"{name} names {path}, which is not there.")
    return path
