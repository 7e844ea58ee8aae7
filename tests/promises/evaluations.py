"""A dataset in two versions, an evaluation with priced and scored traces, a scorer, a label schema and a review."""

from tests.support import traces
from tests.support.datasets import Dataset, record
from tests.support.history import AWKWARD_TEXT
from tests.support.overview import MARCH, call, log_request

ML = "/team/vision/-/ml"


class Part:
    def __init__(self, instance, api, visitor):
        self.api, self.api3 = api, traces.version_3(api)
        self.number = number = api.new_experiment("support")
        self.dataset = Dataset(api, records=[record("Why?"), record(AWKWARD_TEXT)], experiment_ids=[number])
        self.api3.patch(f"{self.dataset.route}/tags", tags='{"language": "en"}')
        self.dataset.records()
        self.run = self.dataset.evaluate(run_id=api.new_run(number))
        self.dataset.merge(record("Why?", expectations={"answer": "Because."}))

        api.post("prices/set", model="own-1", input=2, output=10)
        fields = {"experiment_id": number, "trace_metadata": {"mlflow.sourceRun": self.run}}
        self.traces = [
            log_request(api, MARCH + at * 1000, 1500, call("own-1", 1000), scores={"polite": at > 0}, **fields)
            for at in range(3)
        ]
        api.post("runs/update", run_id=self.run, status="FINISHED", end_time=MARCH)
        self.api3.post("scorers/register", experiment_id=number, name="polite", serialized_scorer='{"name": "polite"}')
        schema = {"name": "helpful", "type": "FEEDBACK", "input": {"text": {}}}
        self.api3.post("label-schemas/create", experiment_id=number, **schema)
        visitor.submit(f"{ML}/experiments/{number}/traces/review", question="helpful")
        self.pages = {
            f"{ML}/datasets": ["questions"],
            self.dataset.page: ["Because."],
            f"{ML}/candidates/{api.run(self.run)['info']['iid']}/traces": ["polite", "2 of 3"],
            "/team/vision/-/settings/prices": ["own-1"],
        }

    def read(self):
        api3, number = self.api3, self.number
        self.dataset.describe()
        assert len(self.dataset.records(version=1)) == len(self.dataset.records()) == 2
        self.api.run(self.run)
        self.api.get("prices/list")
        traces.fetch(self.api, self.traces[0])
        assert traces.search(self.api, "feedback.polite = 'false'", number) == self.traces[:1]
        api3.get("scorers/list", experiment_id=number)
        api3.get("label-schemas/list", experiment_id=number)
        total = {"view_type": "TRACES", "metric_name": "total_tokens", "aggregations": [{"aggregation_type": "SUM"}]}
        api3.post("traces/metrics", experiment_ids=[number], **total)
