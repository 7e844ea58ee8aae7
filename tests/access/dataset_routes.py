from tests.access.api_routes import READ, WRITE
from tests.access.trace_routes import call
from tests.access.tracking_page_routes import form, page

D = "datasets/{dataset}"
SCORER = {"experiment_id": "{experiment}", "name": "questions"}
QUESTION = {"experiment_id": "{experiment}", "name": "new", "type": "FEEDBACK", "input": {"text": {}}}

API = [
    *call("3", "POST", "datasets/create", WRITE, name="new"),
    *call("3", "GET POST", "datasets/search", READ),
    *call("3", "GET", D, READ),
    *call("3", "DELETE", D, WRITE),
    *call("3", "PATCH", f"{D}/tags", WRITE, tags='{{"a": "b"}}'),
    *call("3", "DELETE", f"{D}/tags/k", WRITE),
    *call("3", "GET", f"{D}/experiment-ids", READ),
    *call("3", "POST", f"{D}/add-experiments", WRITE, experiment_ids=["0"]),
    *call("3", "POST", f"{D}/remove-experiments", WRITE, experiment_ids=["{experiment}"]),
    *call("3", "GET", f"{D}/records", READ),
    *call("3", "POST", f"{D}/records", WRITE, records='[{{"inputs": {{"a": 1}}}}]'),
    *call("3", "DELETE", f"{D}/records", WRITE, dataset_record_ids=["{record}"]),
    *call("3", "POST", "scorers/register", WRITE, **SCORER, serialized_scorer="{{}}"),
    *call("3", "GET", "scorers/list", READ),
    *call("3", "GET", "scorers/versions", READ, **SCORER),
    *call("3", "GET", "scorers/get", READ, **SCORER),
    *call("3", "DELETE", "scorers/delete", WRITE, **SCORER),
    *call("3", "GET", "scorers/online-configs", READ),
    *call("3", "POST", "label-schemas/create", WRITE, **QUESTION),
    *call("3", "GET", "label-schemas/get", READ, schema_id="{label_schema}"),
    *call("3", "GET", "label-schemas/get-by-name", READ, **SCORER),
    *call("3", "GET", "label-schemas/list", READ, experiment_id="{experiment}"),
    *call("3", "PATCH", "label-schemas/update", WRITE, schema_id="{label_schema}", instruction="Read it."),
    *call("3", "DELETE", "label-schemas/delete", WRITE, schema_id="{label_schema}"),
]

ROUTES = [
    *API,
    *map(page, ["datasets", "scorers", "scorers/{scorer_pk}", "label-schemas", D]),
    *(page(f"{D}/{tab}") for tab in ("evaluations", "versions", "records.jsonl", "records.csv", "records/{record}")),
    *form("datasets/new", name="new"),
    *form("datasets/add-traces?c={trace}", name="new"),
    *form(f"{D}/rename", name="renamed"),
    *form(f"{D}/delete"),
    *form(f"{D}/records/new", inputs='{{"a": 1}}'),
    *form(f"{D}/records/{{record}}/edit", inputs='{{"a": 1}}'),
    *form(f"{D}/records/delete?c={{record}}"),
]
