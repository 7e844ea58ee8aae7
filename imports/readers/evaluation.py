"""Reads evaluation datasets, stored scorers and label schemas, from a server or from MLflow's database."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote

from imports.readers import fields
from imports.readers.fields import Fields
from imports.readers.http import Client, Refused
from imports.records import (
    DatasetRecord,
    EvaluationSource,
    Example,
    ExperimentRecord,
    LabelSchemaRecord,
    Pairs,
    ScorerRecord,
)
from imports.report import Report
from protocol import limits
from traces.datasets.contents import PARTS

Select = Callable[..., Iterable[Fields]]

_ID = re.compile(rf"[\w-]{{1,{limits.TRACE_ID}}}", re.ASCII)


class ServerEvaluation(EvaluationSource):
    def __init__(self, client: Client, report: Report) -> None:
        self._client, self._report = client, report
        self._url = f"{client.url}/api/3.0/mlflow"
        self._is_shortlist = bool(re.search(r"/api/v4/projects/.+/ml/ml?flow$", client.url))

    def datasets(self) -> Iterator[DatasetRecord]:
        for each in self._list("datasets/search", "datasets", max_results=1000, order_by="created_time ASC"):
            with self._report.guard(f"the dataset '{each.get('name')}'"):
                url = f"{self._url}/datasets/{quote(each['dataset_id'], safe='')}"
                experiments = self._client.call("GET", f"{url}/experiment-ids").get("experiment_ids", [])
                yield _dataset(each, json.loads(each.get("tags") or "{}"), experiments, partial(self._examples, url))

    def scorers(self, experiment: ExperimentRecord) -> Iterator[ScorerRecord]:
        """Yield each version of an experiment's scorers. A server does not show those of a deleted one."""
        if experiment.is_deleted:
            return
        for each in self._list("scorers/list", "scorers", experiment_id=experiment.id):
            with self._report.guard(f"the scorer '{each.get('scorer_name')}'"):
                key = {"experiment_id": experiment.id, "name": each["scorer_name"]}
                yield from map(_scorer, self._client.each("GET", f"{self._url}/scorers/versions", "scorers", **key))

    def label_schemas(self, experiment: ExperimentRecord) -> Iterator[LabelSchemaRecord]:
        """Yield those of another Shortlist. MLflow is not asked, since listing them makes one in the source."""
        if not self._is_shortlist:
            if self._has_label_schemas:
                self._report.note_once("Label schemas were not asked for. To bring them, import the source's database.")
            return
        for each in reversed(self._list("label-schemas/list", "label_schemas", experiment_id=experiment.id)):
            with self._report.guard(f"the label schema '{each.get('name')}'"):
                if not each.get("is_default"):
                    yield _label_schema(each, each["input"])

    @cached_property
    def _has_label_schemas(self) -> bool:
        """Say whether the server knows of them, by asking for one that is not there."""
        try:
            self._client.call("GET", f"{self._url}/label-schemas/get", schema_id="ls-0")
        except Refused as refusal:
            return refusal.code == "RESOURCE_DOES_NOT_EXIST"
        return True

    def _list(self, route: str, field: str, **arguments: Any) -> list[Fields]:
        """Return a route's items, or none if the server is too old for it, or has a store without it."""
        try:
            return list(self._client.each("GET", f"{self._url}/{route}", field, **arguments))
        except Refused as refusal:
            if not (refusal.is_unknown_route or re.search("FileStore|SQL-based", str(refusal))):
                raise
            return []

    def _examples(self, url: str) -> Iterator[Example]:
        arguments: dict[str, Any] = {"max_results": 1000}
        while True:
            reply = self._client.call("GET", f"{url}/records", **arguments)
            yield from (_example(each, each) for each in json.loads(reply.get("records") or "[]"))
            if reply.get("next_page_token") in (None, "", arguments.get("page_token")):
                return
            arguments["page_token"] = reply["next_page_token"]


class DatabaseEvaluation(EvaluationSource):
    def __init__(self, select: Select, pages: Select, is_wanted: Callable[[Fields, str], bool], report: Report) -> None:
        """`select` and `pages` read a table's rows, and `is_wanted` says whether one is in the default workspace."""
        self._select, self._pages, self._is_wanted, self._report = select, pages, is_wanted, report

    def datasets(self) -> Iterator[DatasetRecord]:
        for row in self._select("evaluation_datasets", "ORDER BY created_time"):
            with self._report.guard(f"the dataset '{row['name']}'"):
                if self._is_wanted(row, "dataset"):
                    id = row["dataset_id"]
                    tags = fields.pairs(self._select("evaluation_dataset_tags", dataset_id=id))
                    links = self._select("entity_associations", source_id=id, destination_type="experiment")
                    yield _dataset(row, tags, [each["destination_id"] for each in links], partial(self._examples, id))

    def scorers(self, experiment: ExperimentRecord) -> Iterator[ScorerRecord]:
        for scorer in self._select("scorers", experiment_id=int(experiment.id)):
            for row in self._select("scorer_versions", "ORDER BY scorer_version", scorer_id=scorer["scorer_id"]):
                with self._report.guard(f"the scorer '{scorer['scorer_name']}'"):
                    yield _scorer({**scorer, **row})

    def label_schemas(self, experiment: ExperimentRecord) -> Iterator[LabelSchemaRecord]:
        for row in self._select("label_schemas", "ORDER BY created_time", experiment_id=int(experiment.id)):
            with self._report.guard(f"the label schema '{row['name']}'"):
                if not row.get("is_default"):
                    yield _label_schema(row, {row["input_type"]: json.loads(row["input_config"])})

    def _examples(self, dataset_id: str) -> Iterator[Example]:
        examples = []
        for row in self._pages("evaluation_dataset_records", "dataset_record_id", dataset_id=dataset_id):
            # PostgreSQL's driver has decoded these already.
            content = {part: json.loads(v) if isinstance(v := row.get(part), str) else v for part in PARTS}
            content["outputs"] = (content["outputs"] or {}).get("mlflow_wrapped")
            examples.append(_example(row, content))
        return iter(sorted(examples, key=lambda each: (each.created_ms, each.id)))


def _dataset(
    about: Fields, tags: Pairs, experiments: list[Any], examples: Callable[[], Iterable[Example]]
) -> DatasetRecord:
    return DatasetRecord(
        id=_id(about, "dataset_id"),
        name=fields.required(about, "name"),
        digest=fields.text(about, "digest"),
        author=_name(about, "created_by"),
        created_ms=fields.time(about, "created_time") or 0,
        updated_ms=fields.time(about, "last_update_time") or 0,
        tags={key: str(value) for key, value in tags.items() if value is not None},
        experiment_ids=list(map(str, experiments)),
        examples=examples,
    )


def _example(about: Fields, content: Fields) -> Example:
    return Example(
        id=_id(about, "dataset_record_id"),
        content={part: content.get(part) for part in PARTS},
        created_by=_name(about, "created_by"),
        updated_by=_name(about, "last_updated_by"),
        created_ms=fields.time(about, "created_time") or 0,
        updated_ms=fields.time(about, "last_update_time") or 0,
    )


def _scorer(about: Fields) -> ScorerRecord:
    return ScorerRecord(
        id=_id(about, "scorer_id"),
        name=fields.required(about, "scorer_name"),
        number=fields.int64(about["scorer_version"]),
        definition=fields.required(about, "serialized_scorer"),
        created_ms=fields.time(about, "creation_time") or 0,
    )


def _label_schema(about: Fields, given_input: dict[str, Any]) -> LabelSchemaRecord:
    return LabelSchemaRecord(
        id=_id(about, "schema_id"),
        name=fields.required(about, "name"),
        kind=fields.required(about, "type").lower(),
        input=given_input,
        instruction=fields.text(about, "instruction"),
        enable_comment=bool(about.get("enable_comment")),
        author=_name(about, "created_by"),
        created_ms=fields.time(about, "created_at", "created_time") or 0,
        updated_ms=fields.time(about, "last_updated_at", "last_update_time") or 0,
    )


def _id(about: Fields, field: str) -> str:
    """Return an id that is fit for a page's address."""
    if not _ID.fullmatch(found := fields.required(about, field)):
        raise ValueError(f"its {field} is not one that MLflow makes")
    return found


def _name(about: Fields, field: str) -> str:
    return limits.check_text(field, fields.text(about, field), limits.NAME)
