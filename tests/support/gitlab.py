"""A stand-in for GitLab's MLflow API, written from its documented behaviour. No real GitLab is involved."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote, urlsplit

TOKEN = "glpat-source"
RUN = "{0}{0}{0}{0}{0}{0}{0}{0}-0000-4000-8000-000000000000".format
PROJECT = "/api/v4/projects/12"
NO_ROUTE, NOT_FOUND = (404, {"error": "404 Not Found"}), (404, {"error_code": "RESOURCE_DOES_NOT_EXIST"})


class Loopback:
    """Answers with `answer(method, path, arguments, headers)`: a status, a body and perhaps headers."""

    def __init__(self, answer, tls=None):
        self.requests = requests = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                parts, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
                arguments = json.loads(body) if body else dict(parse_qsl(parts.query))
                requests.append((self.command, unquote(parts.path), arguments, self.headers))
                status, reply, *headers = answer(*requests[-1])
                reply = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(reply), **dict(*headers)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply)

            do_POST = do_HEAD = do_DELETE = do_GET

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()


class GitLab:
    """One project, with a run for each of the four forms of artifact_uri, and a model with two versions.

    `release` picks the shapes of GitLab's source at about that release.
    """

    POINTS = [
        {"key": "loss", "value": 0.5, "timestamp": 10},
        {"key": "loss", "value": None, "timestamp": 11, "step": 1},
        {"key": "loss", "value": 0.25, "timestamp": 12, "step": 2},
    ]

    VERSIONS = (4177, "1.1.0", 5), (4101, "1.0.0", 4)

    def __init__(self):
        self.release = 19, 0
        self.lists_every_version = True
        self.points = self.POINTS
        self.model = "net"
        self.overrides = {}
        """Answers by the end of the path."""
        self.packages = {
            "ml_models/candidate:1/files": {"plots/a b.txt": b"plot"},
            "generic/ml_experiment_1/2": {"old/log.txt": b"log"},
            "ml_models/4101/files": {"MLmodel": b"one", "data/w": b"1"},
            "ml_models/4177/files": {},
        }
        self.names = {
            "ml_models/candidate:1/files": ("ml_experiment_1", "candidate_1"),
            "generic/ml_experiment_10/2": ("ml_experiment_10", "2"),
            "generic/ml_experiment_1/2": ("ml_experiment_1", "2"),
            "ml_models/4101/files": (None, "1.0.0"),
            "ml_models/4177/files": (None, "1.1.0"),
        }
        """Each package's name, or None for the model's, and its version."""

    def __call__(self, method, path, arguments, headers):
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": "401 Unauthorized"}
        for end, answer in self.overrides.items():
            if path.endswith(end):
                return answer
        if path.startswith(f"{PROJECT}/packages"):
            return self._packages(path.removeprefix(f"{PROJECT}/packages"), arguments)
        match method, path.removeprefix(f"{PROJECT}/ml/mlflow/api/2.0/").removeprefix("mlflow/"):
            case "GET", "experiments/get" if arguments["experiment_id"] == "0":
                return NOT_FOUND
            case "GET", "experiments/list":
                named = {"2": f"[model]{self.model}", "1": "vision"}.items()
                return 200, {"experiments": [{"experiment_id": id, "name": name, "tags": []} for id, name in named]}
            case "POST", "runs/search":
                if isinstance(arguments.get("order_by"), list):
                    return 400, {"error": "order_by is invalid"}
                return _page("runs", self._runs(headers["Host"])[arguments["experiment_ids"][0]], arguments)
            case "GET", "metrics/get-history" if self.release >= (18, 9):
                return _page("metrics", self.points, arguments)
            case "GET", "registered-models/search":
                if arguments.get("filter", "name=")[:5] != "name=":
                    return 400, {"error_code": "INVALID_PARAMETER_VALUE", "message": None}
                return _page("registered_models", [self._model()], arguments)
            case "GET", "registered-models/get":
                return 200, {"registered_model": self._model()}
            case "GET", "model-versions/get":
                found = [self._version(*each) for each in self.VERSIONS if each[1] == arguments["version"]]
                return (200, {"model_version": found[0]}) if found else NOT_FOUND
            case "GET", "mlflow-artifacts/artifacts" if self.release >= (17, 5):
                # This request makes a package for a run that has none.
                found = self.packages.setdefault(f"ml_models/{arguments['path']}/files", {}).items()
                rows = [{"path": quote(name, safe=""), "is_dir": False, "file_size": len(data)} for name, data in found]
                return 200, {"files": rows}
        return NO_ROUTE

    def _packages(self, path, arguments):
        kind = arguments.get("package_type", "")
        if not path:
            return 200, [
                {"id": id, "name": name or self.model, "version": version}
                for id, (package, (name, version)) in enumerate(self.names.items())
                if package.startswith(kind)
            ]
        if path.endswith("/package_files"):
            files = self.packages.get(list(self.names)[int(path.split("/")[1])], {})
            rows = [{"file_name": quote(name, safe=""), "size": len(data)} for name, data in files.items()]
            # The log was uploaded twice.
            return 200, [*({**row, "size": 1} for row in rows if "log" in row["file_name"]), *rows]
        found = {f"/{package}/{name}": data for package, files in self.packages.items() for name, data in files.items()}
        return (200, found[path]) if path in found else NO_ROUTE

    def _runs(self, host):
        packages = f"http://{host}{PROJECT}/packages"
        first = (
            "mlflow-artifacts:/candidate:1" if self.release >= (17, 9) else f"{packages}/ml_models/candidate:1/files/"
        )
        uris = [first, f"{packages}/generic/ml_experiment_1/2/"]
        uris += [f"{packages}/ml_models/{handle}/files/" for handle in ("candidate:3", 4101, 4177)]
        if self.release < (16, 8):
            uris[3:] = [f"{packages}/generic/ml_experiment_2/{iid}/" for iid in (4, 5)]
        runs = []
        for iid, uri in enumerate(uris, 1):
            info = {"run_id": RUN(iid), "run_name": f"run {iid}", "user_id": "42", "status": "RUNNING", "start_time": 0}
            metrics = self.points if self.release < (18, 9) else self.points[-1:]
            data = {"metrics": metrics * (iid == 1), "params": [{"key": "lr", "value": "0.1"}], "tags": []}
            runs.append({"info": {**info, "artifact_uri": uri, "lifecycle_stage": "active"}, "data": data})
        return {"1": runs[:3], "2": runs[3:]}

    def _model(self):
        shared = {"name": self.model, "description": "", "tags": [], "creation_timestamp": 1_700_000_000}
        shared |= {"last_updated_timestamp": 1_700_000_001}
        model = {**shared, "user_id": "42"}
        if self.release >= (18, 9):
            versions = [self._version(*each) for each in self.VERSIONS]
            model["latest_versions"] = versions if self.lists_every_version else versions[:1]
        elif self.release >= (17, 8):
            row = {"model_id": 3, "description": None, "created_at": "2023-11-14T22:13:20.000Z"}
            model["latest_versions"] = [{**row, "id": id, "version": semver} for id, semver, _ in self.VERSIONS]
        return model

    def _version(self, id, semver, iid):
        version = {"name": self.model, "description": "Better.", "tags": [], "creation_timestamp": 1_700_000_000}
        version |= {"current_stage": "development", "user_id": None, "source": "https://gitlab.example/v"}
        if self.release >= (17, 5):
            return {**version, "version": str(id), "aliases": [semver], "run_id": RUN(iid)}
        return {**version, "version": semver, "aliases": [], "run_id": RUN(iid) if self.release >= (16, 8) else ""}


def _page(field, rows, arguments):
    start = int(arguments.get("page_token", 0))
    return 200, {field: rows[start : start + 2], "next_page_token": str(start + 2) if rows[start + 2 :] else None}
