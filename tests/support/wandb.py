"""The wandb client's requests, made in this process."""

import base64
import hashlib
import json
from urllib.parse import urlsplit

from tests.support.api import Api, ok
from tracking.models import Candidate

HISTORY, EVENTS, SUMMARY, CONSOLE = "wandb-history.jsonl", "wandb-events.jsonl", "wandb-summary.json", "output.log"
START = 1_700_000_000


def b64_md5(content):
    return base64.b64encode(hashlib.md5(content).digest()).decode()


def line(step, values, seconds=None):
    seconds = step if seconds is None else seconds
    return json.dumps({"_step": step, "_timestamp": START + seconds, "_runtime": seconds, **values})


def refusal(response, status=400):
    """Return the message of an error that the client takes as final."""
    [error] = ok(response, status)["errors"]
    return error["message"]


class Wandb:
    """Runs are in the experiment `tuning`, and unless it is named otherwise, the run is `r1`."""

    def __init__(self, api, **headers):
        self.api, self.headers = api, headers
        self.base = f"{api.root}/ml/wandb"
        self.stranger = Api(api._transport, None, None)

    def sharing(self, client_id):
        """Return one of several processes that share a run."""
        return Wandb(self.api, **{"X-WANDB-USE-ASYNC-FILESTREAM": "true", "X-WANDB-ASYNC-CLIENT-ID": client_id})

    def post(self, route, body):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        return self.api.send(
            "POST", f"{self.base}/{route}", content, {"Content-Type": "application/json", **self.headers}
        )

    def ask(self, query, **variables):
        return self.post("graphql", {"query": query, "variables": variables})

    def query(self, query, **variables):
        return ok(self.ask(query, **variables))["data"]

    def try_mutation(self, mutation, selection="__typename", /, **given):
        kind = {"notifyScriptableRunAlert": "Alert"}.get(mutation, mutation[0].upper() + mutation[1:])
        return self.ask(f"mutation($i: {kind}Input!) {{ result: {mutation}(input: $i) {{ {selection} }} }}", i=given)

    def mutate(self, mutation, selection="__typename", /, **given):
        return ok(self.try_mutation(mutation, selection, **given))["data"]["result"]

    def init(self, name="r1", config=None, project="tuning", **fields):
        """Start a run, and return its candidate."""
        if config is not None:
            fields["config"] = json.dumps({key: {"value": value} for key, value in config.items()})
        bucket = self.mutate("upsertBucket", "bucket { id }", name=name, modelName=project, **fields)["bucket"]
        return Candidate.objects.get(eid=bucket["id"])

    def try_stream(self, files=None, offset=0, name="r1", **more):
        parts = {file: {"offset": offset, "content": lines} for file, lines in (files or {}).items()}
        return self.post(f"files/team/tuning/{name}/file_stream", {"files": parts, **more})

    def stream(self, files=None, **arguments):
        return ok(self.try_stream(files, **arguments))

    def log(self, *rows, first=0, **arguments):
        return self.stream({HISTORY: [line(at, row) for at, row in enumerate(rows, first)]}, offset=first, **arguments)

    def run(self, selection, name="r1", project="tuning"):
        found = self.query(f'{{ project(name: "{project}") {{ run(name: "{name}") {{ {selection} }} }} }}')["project"]
        return found and found["run"]

    def history(self, arguments="samples: 500", **which):
        return list(map(json.loads, self.run(f"history({arguments})", **which)["history"]))

    def upload_url(self, path, name="r1"):
        given = {"entityName": "team", "projectName": "tuning", "runName": name, "files": [path]}
        return self.mutate("createRunFiles", "files { uploadUrl }", **given)["files"][0]["uploadUrl"]

    def without_key(self, method, url, content=b""):
        parts = urlsplit(url)
        return self.stranger.send(method, f"{parts.path}?{parts.query}", content)

    def save(self, path, content, name="r1"):
        ok(self.without_key("PUT", self.upload_url(path, name), content))

    def draft(self, name, entries, type="model", run="r1", **more):
        """Open a draft. An entry is a file's bytes, or the URI that it refers to."""
        lines = "".join(f"{path}:{entry['digest']}\n" for path, entry in sorted(_contents(entries).items()))
        digest = hashlib.md5(f"wandb-artifact-manifest-v1\n{lines}".encode()).hexdigest()
        given = {"entityName": "team", "projectName": "tuning", "runName": run, "artifactTypeName": type}
        given |= {"artifactCollectionName": name, "digest": digest, "clientID": f"{name}{digest}".replace("-", "")}
        return self.mutate("createArtifact", "artifact { id state }", **given | more)["artifact"]

    def file_urls(self, artifact_id, files):
        specs = [{"artifactID": artifact_id, "name": path, "md5": b64_md5(each)} for path, each in files.items()]
        edges = self.mutate("createArtifactFiles", "files { edges { node { uploadUrl } } }", artifactFiles=specs)
        return {path: edge["node"]["uploadUrl"] for path, edge in zip(files, edges["files"]["edges"], strict=True)}

    def send_manifest(self, artifact_id, entries, **more):
        manifest = json.dumps({"version": 1, "contents": _contents(entries)}).encode()
        given = {"artifactID": artifact_id, "name": "wandb_manifest.json", "digest": b64_md5(manifest), **more}
        made = self.mutate("createArtifactManifest", "artifactManifest { file { uploadUrl } }", **given)
        return self.without_key("PUT", made["artifactManifest"]["file"]["uploadUrl"], manifest)

    def log_artifact(self, name, entries, **more):
        """Return the id of the finished artifact."""
        draft = self.draft(name, entries, **more)
        if draft["state"] == "PENDING":
            files = {path: each for path, each in entries.items() if isinstance(each, bytes)}
            for path, url in self.file_urls(draft["id"], files).items() if files else ():
                assert url is None or self.without_key("PUT", url, files[path]).status_code == 200
            ok(self.send_manifest(draft["id"], entries))
            self.mutate("commitArtifact", artifactID=draft["id"])
        return draft["id"]

    def try_link(self, artifact_id, model, *aliases, project="model-registry"):
        given = {"artifactID": artifact_id, "artifactPortfolioName": model, "projectName": project}
        names = [{"artifactCollectionName": model, "alias": each} for each in aliases]
        return self.try_mutation("linkArtifact", "versionIndex", aliases=names, **given)


def _contents(entries):
    return {
        path: {"digest": b64_md5(each), "size": len(each)} if isinstance(each, bytes) else {"digest": "e", "ref": each}
        for path, each in entries.items()
    }
