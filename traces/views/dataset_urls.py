"""The routes of the pages of datasets, scorers and label schemas."""

from django.urls import URLPattern, URLResolver, include, path

from traces.views import add_to_dataset, dataset_forms, datasets, definitions

_of_a_dataset = [
    path("evaluations", datasets.evaluations, name="dataset_evaluations"),
    path("versions", datasets.versions, name="dataset_versions"),
    path("rename", dataset_forms.rename_dataset, name="rename_dataset"),
    path("delete", dataset_forms.delete_dataset, name="delete_dataset"),
    path("records.jsonl", datasets.download, {"as_csv": False}, name="dataset_jsonl"),
    path("records.csv", datasets.download, {"as_csv": True}, name="dataset_csv"),
    path("records/new", dataset_forms.add_record, name="add_record"),
    path("records/delete", dataset_forms.delete_records, name="delete_records"),
    path("records/<slug:record_id>", datasets.record, name="record"),
    path("records/<slug:record_id>/edit", dataset_forms.edit_record, name="edit_record"),
]

pages: list[URLPattern | URLResolver] = [
    path("datasets", datasets.datasets, name="datasets"),
    path("datasets/new", dataset_forms.new_dataset, name="new_dataset"),
    path("datasets/add-traces", add_to_dataset.add_traces, name="add_to_dataset"),
    path("datasets/<slug:dataset_id>", datasets.dataset, name="dataset"),
    path("datasets/<slug:dataset_id>/", include(_of_a_dataset)),
    path("scorers", definitions.scorers, name="scorers"),
    path("scorers/<int:pk>", definitions.scorer, name="scorer"),
    path("label-schemas", definitions.label_schemas, name="label_schemas"),
]
