"""Run by MLflow 3: uses datasets, scorers and label schemas, and prints all that it saw, without ids and times."""

import json

import mlflow
import pandas as pd
from mlflow.genai import datasets, label_schemas, make_judge, scorers
from mlflow.tracking._tracking_service.utils import _get_store

seen = {}


def error_code(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except mlflow.MlflowException as error:
        return error.error_code


def describe(dataset):
    fresh = datasets.get_dataset(dataset_id=dataset.dataset_id).to_dict()
    records = [
        {name: value for name, value in each.items() if not name.endswith(("_time", "dataset_id", "record_id"))}
        for each in fresh["records"]
    ]
    return {
        **{name: fresh[name] for name in ("name", "tags", "created_by", "last_updated_by")},
        "experiments": sorted(fresh["experiment_ids"]),
        "schema": json.loads(fresh["schema"] or "null"),
        "count": json.loads(fresh["profile"] or "{}").get("num_records"),
        "records": sorted(records, key=lambda each: json.dumps(each["inputs"], sort_keys=True)),
    }


def names(**search):
    return [each.name for each in datasets.search_datasets(**search)]


other = mlflow.create_experiment("other")
experiment = mlflow.set_experiment("bot").experiment_id

dataset = datasets.create_dataset("questions", tags={"team": "support", "a/b": "c"})
seen["empty"] = describe(dataset)
document = {"source_type": "document", "source_data": {"source_id": "faq.md"}}
dataset.merge_records(
    [
        {"inputs": {"question": "Žluť?", "n": 1}, "expectations": {"answer": "yes", "facts": ["a"]}},
        {"inputs": {"question": "Why?"}, "outputs": {"text": "So."}, "tags": {"topic": "x"}, "source": document},
        {"inputs": {"question": "When?"}},
        {"inputs": {"question": "When?"}, "expectations": {"score": 0.5}},
    ]
)
seen["merged"] = describe(dataset)
dataset.merge_records(pd.DataFrame([{"inputs": {"n": 1, "question": "Žluť?"}, "expectations": {"answer": "no"}}]))
dataset.merge_records([{"inputs": {"question": "Why?"}, "outputs": None, "tags": {"level": 2}}])
seen["merged again"] = describe(dataset)
frame = dataset.to_df()
seen["deleted"] = dataset.delete_records([*frame[frame.inputs == {"question": "When?"}].dataset_record_id, "dr-0"])
datasets.set_dataset_tags(dataset.dataset_id, {"size": 3, "team": None})
datasets.delete_dataset_tag(dataset.dataset_id, "never set")
datasets.add_dataset_to_experiments(dataset.dataset_id, [other, "0"])
datasets.remove_dataset_from_experiments(dataset.dataset_id, ["0"])
# MLflow does not record who deleted records.
seen["changed"] = describe(dataset) | {"last_updated_by": None}
seen["unknown experiment"] = error_code(datasets.add_dataset_to_experiments, dataset.dataset_id, ["99"])

many = datasets.create_dataset("Many", experiment_id=other)
seen["searches"] = [
    names(),
    names(experiment_ids=experiment),
    names(filter_string="name ILIKE 'm%'"),
    names(filter_string="tags.team = 'support' AND created_time > 0"),
    names(order_by=["name ASC"], max_results=1),
    error_code(names, filter_string="size = 3"),
]
seen["by name"] = datasets.get_dataset(name="Many").dataset_id == many.dataset_id
for _ in range(2):
    datasets.delete_dataset(dataset_id=many.dataset_id)
seen["gone"] = names(), error_code(datasets.get_dataset, dataset_id=many.dataset_id)


@scorers.scorer
def has_answer(expectations):
    return "answer" in expectations


for text in ("Be polite.", "Be very polite.", "Be brief."):
    scorers.Guidelines(name="polite", guidelines=text).register()
make_judge("fair", "Is {{ outputs }} fair?", model="openai:/gpt-4o-mini", feedback_value_type=bool).register()
scorers.Safety().register()
scorers.delete_scorer(name="polite", version=3)
scorers.delete_scorer(name="safety", version="all")
elsewhere = make_judge("leak", "{{ outputs }}?", model="openai:/m", inference_params={"api_base": "http://x.invalid"})
seen["scorers"] = [
    [each.model_dump() for each in scorers.list_scorers()],
    scorers.get_scorer(name="polite", version=1).guidelines,
    [each.scorer_version for each in _get_store().list_scorer_versions(experiment, "polite")],
    error_code(scorers.get_scorer, name="safety"),
    error_code(has_answer.register),
    error_code(elsewhere.register),
]

inputs = {
    "correct": label_schemas.InputPassFail("Right", "Wrong"),
    "tone": label_schemas.InputCategorical(["warm", "cold"], multi_select=True),
    "stars": label_schemas.InputNumeric(0, 5),
    "note": label_schemas.InputText(200),
}
ids = {
    name: label_schemas.create_label_schema(name, type="feedback", input=each, instruction="Read it.").schema_id
    for name, each in inputs.items()
}
label_schemas.update_label_schema(ids["stars"], name="rating", enable_comment=True, input=label_schemas.InputNumeric(1))
label_schemas.delete_label_schema(schema_id=ids["note"])
listed = sorted(label_schemas.list_label_schemas(), key=lambda each: each.name)
seen["label schemas"] = [
    [
        repr((each.name, each.type, each.input, each.instruction, each.enable_comment, each.is_default))
        for each in listed
    ],
    label_schemas.get_label_schema(name="tone", experiment_id=experiment).schema_id == ids["tone"],
    error_code(label_schemas.get_label_schema, schema_id=ids["note"]),
    error_code(label_schemas.create_label_schema, "tone", type="expectation", input=inputs["note"]),
    error_code(label_schemas.update_label_schema, ids["tone"], input=inputs["note"]),
    error_code(label_schemas.delete_label_schema, schema_id=listed[0].schema_id),
]

with mlflow.start_run(run_name="evaluation"):
    result = mlflow.genai.evaluate(data=dataset, predict_fn=lambda question, n=0: question, scorers=[has_answer])
seen["evaluated"] = result.metrics
from_traces = datasets.create_dataset("from traces").merge_records(mlflow.search_traces(run_id=result.run_id))
records = describe(from_traces)["records"]
seen["from traces"] = [
    [each[part] for part in ("inputs", "outputs", "expectations", "source_type")] for each in records
]
print(json.dumps(seen))
