"""Calls Shortlist's API as a client would, in this process or over HTTP."""

import json
from urllib.parse import quote, urlencode

from django.test import Client


class Api:
    """`get`, `post`, `patch` and `delete` expect success and give the JSON; `call` and `send` give the response."""

    def __init__(self, transport, project_id, token):
        self._transport = transport
        self.token = token
        self.root = f"/api/v4/projects/{project_id}"
        self.mlflow = f"{self.root}/ml/mlflow/api/2.0/mlflow"
        self.artifacts = f"{self.root}/ml/mlflow/api/2.0/mlflow-artifacts/artifacts"

    @classmethod
    def in_process(cls, project_id, token):
        # A new client would load the middleware again.
        client = Client()

        def transport(method, url, body, headers):
            content_type = headers.pop("Content-Type", "application/octet-stream")
            return client.generic(method, url, body, content_type, headers=headers)

        return cls(transport, project_id, token)

    def send(self, method, url, body=b"", headers=None):
        authorization = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return self._transport(method, url, body, {**authorization, **(headers or {})})

    def call(self, method, route, /, **arguments):
        if method == "GET":
            return self.send(method, f"{self.mlflow}/{route}?{urlencode(arguments, doseq=True)}")
        body = json.dumps(arguments).encode()
        return self.send(method, f"{self.mlflow}/{route}", body, {"Content-Type": "application/json"})

    def get(self, route, /, **arguments):
        return ok(self.call("GET", route, **arguments))

    def post(self, route, /, **arguments):
        return ok(self.call("POST", route, **arguments))

    def patch(self, route, /, **arguments):
        return ok(self.call("PATCH", route, **arguments))

    def delete(self, route, /, **arguments):
        return ok(self.call("DELETE", route, **arguments))

    def new_experiment(self, name, **arguments):
        return self.post("experiments/create", name=name, **arguments)["experiment_id"]

    def new_run(self, experiment_id="0", *, metrics=None, params=None, tags=None, **arguments):
        """Create a run with these metrics, params and tags, and return its id."""
        run = self.post("runs/create", experiment_id=experiment_id, tags=pairs(tags), **arguments)["run"]
        if metrics or params:
            points = [{"key": key, "value": value, "timestamp": 1} for key, value in (metrics or {}).items()]
            self.post("runs/log-batch", run_id=run["info"]["run_id"], metrics=points, params=pairs(params))
        return run["info"]["run_id"]

    def run(self, run_id):
        return self.get("runs/get", run_id=run_id)["run"]

    def upload(self, address, content):
        """Store a file. `address` is what follows mlflow-artifacts:/, such as candidate:1/a.txt."""
        return ok(self.send("PUT", f"{self.artifacts}/{quote(address)}", content))

    def download(self, address):
        response = self.send("GET", f"{self.artifacts}/{quote(address)}")
        assert response.status_code == 200, content_of(response)
        return content_of(response)

    def names(self, address):
        """Return the names in the listing of this folder."""
        listing = ok(self.send("GET", f"{self.artifacts}?{urlencode({'path': address})}"))
        return [entry["path"] for entry in listing.get("files", [])]


def pairs(mapping):
    return [{"key": key, "value": value} for key, value in (mapping or {}).items()]


def as_dict(wire_pairs):
    return {pair["key"]: pair["value"] for pair in wire_pairs or []}


def content_of(response):
    return response.getvalue() if getattr(response, "streaming", False) else response.content


def ok(response, status=200):
    assert response.status_code == status, response.content
    return json.loads(response.content, parse_constant=_not_json)


def assert_refused(response, status, code, words=""):
    body = ok(response, status)
    assert body["error_code"] == code, body
    assert words in body["message"], body


def assert_invalid(response, words):
    assert_refused(response, 400, "INVALID_PARAMETER_VALUE", words)


def assert_missing(response, words=""):
    assert_refused(response, 404, "RESOURCE_DOES_NOT_EXIST", words)


def _not_json(constant):
    raise AssertionError(f"A bare {constant} is not JSON")
