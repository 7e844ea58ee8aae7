"""Writes small `mlruns` folders in MLflow's layout, for tests that then damage or change them."""

import uuid

import yaml


class Mlruns:
    """An `mlruns` folder. Its recorded URIs are those of another machine."""

    def __init__(self, path, recorded="file:///home/trainer/mlruns"):
        self.path, self.recorded = path, recorded

    def experiment(self, id, name, **meta):
        location = f"{self.recorded}/{id}"
        about = {"experiment_id": str(id), "name": name, "artifact_location": location, "creation_time": 1000 + id}
        return write(self.path / str(id), {**about, "lifecycle_stage": "active", **meta})

    def run(self, experiment, contents=None, **meta):
        """Write a run. `contents` are by their path in the run's folder, such as params/lr."""
        id = uuid.uuid4().hex
        about = {"run_id": id, "run_uuid": id, "experiment_id": experiment.name, "run_name": "", "user_id": "trainer"}
        about |= {"status": 3, "start_time": 1000, "end_time": 2000, "lifecycle_stage": "active"}
        about["artifact_uri"] = f"{self.recorded}/{experiment.name}/{id}/artifacts"
        (experiment / id / "artifacts").mkdir(parents=True)
        return write(experiment / id, about | meta, contents)

    def model(self, name, contents=None, **meta):
        about = {"name": name, "creation_timestamp": 3001, "last_updated_timestamp": 3001, "description": None}
        return write(self.path / "models" / name, about | meta, contents)

    def version(self, model, number, run, **meta):
        about = {"name": model.name, "version": number, "creation_timestamp": 4000, "last_updated_timestamp": 4000}
        about |= {"current_stage": "None", "run_id": run.name, "status": "READY"}
        about["source"] = f"{self.recorded}/{run.parent.name}/{run.name}/artifacts/model"
        return write(model / f"version-{number}", about | meta)


def write(folder, meta=None, contents=None):
    for name, content in ({"meta.yaml": yaml.safe_dump(meta)} if meta else {}).items() | (contents or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def edit(folder, **changes):
    write(folder, yaml.safe_load((folder / "meta.yaml").read_text()) | changes)
