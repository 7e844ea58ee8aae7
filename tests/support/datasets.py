"""Uses an evaluation dataset through the API, as MLflow's client does."""

import json

from tests.support.traces import version_3


def record(question, **parts):
    return {"inputs": {"question": question}, **parts}


class Dataset:
    """A new dataset, with these records."""

    def __init__(self, api, name="questions", records=(), **fields):
        self.api, self.api3 = api, version_3(api)
        self.id = self.api3.post("datasets/create", name=name, **fields)["dataset"]["dataset_id"]
        self.route = f"datasets/{self.id}"
        self.page = f"/team/vision/-/ml/{self.route}"
        if records:
            self.merge(*records)

    def describe(self):
        return self.api3.get(self.route)["dataset"]

    def merge(self, *records):
        return self.api3.post(f"{self.route}/records", records=json.dumps(records))

    def records(self, **arguments):
        return json.loads(self.api3.get(f"{self.route}/records", **arguments)["records"])

    def questions(self, **arguments):
        return [each["inputs"]["question"] for each in self.records(**arguments)]

    def delete_records(self, *ids):
        return self.api3.delete(f"{self.route}/records", dataset_record_ids=ids)["deleted_count"]

    def evaluate(self, described=None, run_id=None):
        """Log the dataset as a run's input, by this description or else a fresh one, and return the run's id."""
        described, run_id = described or self.describe(), run_id or self.api.new_run()
        fields = {name: described.get(name) for name in ("name", "digest", "schema", "profile")}
        fields |= {"source_type": "mlflow_evaluation_dataset", "source": json.dumps({"dataset_id": self.id})}
        self.api.post("runs/log-inputs", run_id=run_id, datasets=[{"dataset": fields}])
        return run_id

    def logged_digest(self, run_id):
        [used] = self.api.run(run_id)["inputs"]["dataset_inputs"]
        return used["dataset"]["digest"]
