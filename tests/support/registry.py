"""Short forms of the registry's calls."""

from tests.support.api import pairs


def register(api, name="m", *, semver=None, **arguments):
    tags = pairs({"gitlab.version": semver} if semver else {})
    return api.post("model-versions/create", name=name, tags=tags, **arguments)["model_version"]


def log_model(api, run_id, name, content, status="READY"):
    """Log a model whose one file is MLmodel, or with None one without files, and return its info."""
    experiment = api.run(run_id)["info"]["experiment_id"]
    info = api.post("logged-models", experiment_id=experiment, name=name, source_run_id=run_id)["model"]["info"]
    if content is not None:
        api.upload(f"{experiment}/models/{info['model_id']}/artifacts/MLmodel", content)
    api.patch(f"logged-models/{info['model_id']}", status=f"LOGGED_MODEL_{status}")
    return info


def fetch(api, version):
    return api.get("model-versions/get", name=version["name"], version=version["version"])["model_version"]


def download_uri(api, version):
    return api.get("model-versions/get-download-uri", name=version["name"], version=version["version"])["artifact_uri"]


def files_of(api, version):
    """Return the path and content of each of a version's files, found as a client finds them."""

    def walk(address):
        for name in api.names(address):
            yield from walk(f"{address}/{name}") if api.names(f"{address}/{name}") else [f"{address}/{name}"]

    root = download_uri(api, version).removeprefix("mlflow-artifacts:/")
    return {address.removeprefix(f"{root}/"): api.download(address) for address in walk(root)}
