from tests.access.api_routes import READ, WRITE, P, T, file
from tests.access.table import TRACKING, Route
from tests.support import traces


def call(versions, methods, route, needs, /, **arguments):
    return [
        Route(method, f"{P}/ml/mlflow/api/{version}.0/mlflow/{route}", needs, arguments, (TRACKING,))
        for version in versions
        for method in methods.split()
    ]


FEEDBACK = {"assessment_name": "good", "feedback": {"value": True}}
COUNT_OF_TRACES = {
    "experiment_ids": ["1"],
    "view_type": "TRACES",
    "metric_name": "trace_count",
    "aggregations": [{"aggregation_type": "COUNT"}],
}
ASSESSMENT = "traces/{trace}/assessments/{assessment}"
FILES = T + "/mlflow-artifacts/artifacts/1/traces/{trace}/artifacts"

ROUTES = [
    Route("GET", f"{P}/ml/mlflow/version", READ, features=(TRACKING,)),
    Route("POST", f"{P}/ml/mlflow/v1/traces", WRITE, {"resourceSpans": []}, (TRACKING,)),
    *call("2", "POST", "traces", WRITE, experiment_id="0", timestamp_ms=1),
    *call("2", "GET", "traces", READ, experiment_ids=["1"]),
    *call("2", "PATCH", "traces/{trace}", WRITE, timestamp_ms=2000, status="OK"),
    *call("2", "GET", "traces/{trace}/info", READ),
    *call("23", "POST", "traces/delete-traces", WRITE, experiment_id="0", request_ids=["{trace}"]),
    *call("23", "POST", "traces/link-to-run", WRITE, run_id="{run}", trace_ids=["{trace}"]),
    *call("23", "POST", "traces/link-prompts", WRITE, trace_id="{trace}"),
    *call("23", "PATCH DELETE", "traces/{trace}/tags", WRITE, key="env"),
    *call("3", "POST", "traces", WRITE, **traces.info("tr-new")),
    *call("3", "GET POST", "traces/search", READ),
    *call("3", "POST", "traces/metrics", READ, **COUNT_OF_TRACES),
    *call("3", "GET", "traces/get", READ, trace_id="{trace}"),
    *call("3", "GET POST", "traces/batchGet", READ, trace_ids=["{trace}"]),
    *call("3", "GET POST", "traces/batchGetInfos", READ, trace_ids=["{trace}"]),
    *call("3", "GET", "traces/{trace}", READ),
    *call("3", "POST", "traces/{trace}/assessments", WRITE, assessment=FEEDBACK),
    *call("3", "GET", ASSESSMENT, READ),
    *call("3", "PATCH", ASSESSMENT, WRITE, assessment=FEEDBACK, update_mask="feedback"),
    *call("3", "DELETE", ASSESSMENT, WRITE),
    Route("GET", f"{FILES}/traces.json", READ, features=(TRACKING,)),
    Route("PUT", f"{FILES}/traces.json", WRITE, b'{"spans": []}', (TRACKING,)),
    *file(f"{FILES}/attachments/a", (TRACKING,), 200),
]
