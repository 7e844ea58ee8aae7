"""The pages of evaluation datasets: the list, and each one's records, evaluations and versions."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Count, OuterRef, Prefetch, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from database.connections import release_connection
from database.patterns import contains, contains_in_json
from projects.actors import Actor
from projects.models import Feature
from protocol import limits
from protocol.errors import NotFound
from traces import selectors as traces
from traces import values
from traces.datasets import contents, selectors
from traces.models import DatasetEvaluation, DatasetExperiment, DatasetRecord, DatasetVersion, EvaluationDataset
from traces.views.excerpts import Part, excerpt, excerpt_source
from web.csv_files import csv_response
from web.pages import paginate, project_page, search_text

CELL_CHARS, PAGE_CHARS = 1200, 100_000
"""The characters that are shown of a record's part in the table, and on the record's own page."""
SHOWN_PARTS = ("inputs", "expectations", "outputs", "tags")

_ACTIVE_LINKS = Prefetch(
    "experiment_links",
    DatasetExperiment.objects.filter(experiment__deleted_at=None).select_related("experiment").order_by("pk"),
)


@project_page(Feature.TRACKING)
def datasets(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows = selectors.datasets(actor.project).defer("schema")
    if query := search_text(request):
        rows = rows.filter(Q(contains("name", query)) | Q(eid=query))
    uses = DatasetEvaluation.objects.filter(version__dataset=OuterRef("pk")).values("version__dataset")
    rows = rows.annotate(evaluated=Subquery(uses.annotate(n=Count("candidate", distinct=True)).values("n")))
    page = paginate(request, rows.prefetch_related(_ACTIVE_LINKS).order_by("-updated_ms", "-pk"))
    return render(request, "traces/datasets/list.html", {"section": "datasets", "page": page, "query": query})


@project_page(Feature.TRACKING)
def dataset(request: HttpRequest, actor: Actor, dataset_id: str) -> HttpResponse:
    """Show the records of the latest version, or of the one in the query string."""
    found, version = _asked_version(request, actor, dataset_id)
    starts = {f"{part}_start": excerpt_source(part, CELL_CHARS) for part in (*SHOWN_PARTS, "source")}
    page = paginate(request, _matching(request, version).only("eid").annotate(**starts))
    rows = [
        {
            "record": row,
            "cells": {part: _parts(getattr(row, f"{part}_start"), part, CELL_CHARS) for part in SHOWN_PARTS},
            "source": _source(row.source_start),
        }
        for row in page
    ]
    columns = [part for part in SHOWN_PARTS if part in SHOWN_PARTS[:2] or any(row["cells"][part] for row in rows)]
    stored = traces.traces(actor.project).filter(eid__in=[row["source"]["trace_id"] for row in rows])
    context = {
        "page": page,
        "rows": rows,
        "columns": columns,
        "query": search_text(request),
        "here": _here(request),
        "tags": list(found.tags.values_list("key", "value")[:100]),
        "links": found.experiment_links.filter(experiment__deleted_at=None).select_related("experiment").order_by("pk"),
        "trace_ids": set(stored.values_list("eid", flat=True)),
    }
    return render(request, "traces/datasets/records.html", _header(found, version) | context)


@project_page(Feature.TRACKING)
def record(request: HttpRequest, actor: Actor, dataset_id: str, record_id: str) -> HttpResponse:
    found, version = _asked_version(request, actor, dataset_id)
    if (row := selectors.records_of(version).filter(eid=record_id).first()) is None:
        raise NotFound(f"Version {version.number} of this dataset has no such record. It may have been deleted.")
    source = _source(row.source)
    context = {
        "record": row,
        "sections": {part: _parts(getattr(row, part), part, PAGE_CHARS) for part in SHOWN_PARTS},
        "is_cut": any(excerpt(getattr(row, part), True, PAGE_CHARS).is_cut for part in SHOWN_PARTS),
        "source": source,
        "trace_ids": set(traces.traces(actor.project).filter(eid=source["trace_id"]).values_list("eid", flat=True)),
    }
    return render(request, "traces/datasets/record.html", _header(found, version) | context)


@project_page(Feature.TRACKING)
def evaluations(request: HttpRequest, actor: Actor, dataset_id: str) -> HttpResponse:
    found = selectors.get_dataset(actor.project, dataset_id, deleted_too=True)
    context = _header(found) | {"page": paginate(request, selectors.evaluations_of(found))}
    return render(request, "traces/datasets/evaluations.html", context)


@project_page(Feature.TRACKING)
def versions(request: HttpRequest, actor: Actor, dataset_id: str) -> HttpResponse:
    found = selectors.get_dataset(actor.project, dataset_id, deleted_too=True)
    rows = found.versions.annotate(evaluated=Count("evaluations")).order_by("-number")
    return render(request, "traces/datasets/versions.html", _header(found) | {"page": paginate(request, rows)})


@project_page(Feature.TRACKING)
def download(request: HttpRequest, actor: Actor, dataset_id: str, *, as_csv: bool) -> StreamingHttpResponse:
    """Send the records that the page lists: as lines that `merge_records` takes again, or with JSON in CSV's cells."""
    found, version = _asked_version(request, actor, dataset_id)
    rows, title = _matching(request, version), f"{slugify(found.name)[:80] or 'dataset'}-v{version.number}"
    if as_csv:
        return csv_response(_csv_rows(rows), title)
    return StreamingHttpResponse(
        _json_lines(rows),
        content_type="application/jsonl; charset=utf-8",
        headers={"Content-Disposition": str(content_disposition_header(True, f"{title}.jsonl"))},
    )


def _asked_version(request: HttpRequest, actor: Actor, dataset_id: str) -> tuple[EvaluationDataset, DatasetVersion]:
    found = selectors.get_dataset(actor.project, dataset_id, deleted_too=True)
    return found, selectors.get_version(found, request.GET.get("version", "").strip() or None)


def _header(found: EvaluationDataset, version: DatasetVersion | None = None) -> dict[str, Any]:
    is_earlier = version is not None and version.number != found.last_number
    return {
        "section": "datasets",
        "dataset": found,
        "version": version,
        "is_earlier": is_earlier,
        "is_frozen": is_earlier or found.deleted_at is not None,
    }


def _here(request: HttpRequest) -> str:
    """Return the address of this page in the latest version, for a form to come back to."""
    query = request.GET.copy()
    query.pop("version", None)
    return f"{request.path}?{query.urlencode()}".removesuffix("?")


def _matching(request: HttpRequest, version: DatasetVersion) -> QuerySet[DatasetRecord]:
    rows = selectors.records_of(version)
    if query := search_text(request):
        rows = rows.filter(Q(*(contains_in_json(part, query) for part in SHOWN_PARTS), eid=query, _connector=Q.OR))
    return rows


def _parts(stored: str, part: str, limit: int) -> list[Part]:
    """Lay out one part of a record. The client's login is among the tags of nearly all, and is not worth a column."""
    if stored in ("null", "{}"):
        return []
    parts = excerpt(stored, True, limit).parts
    return [each for each in parts if (part, each.heading) != ("tags", contents.USER_TAG)]


def _source(stored: str) -> dict[str, str]:
    """Return the kind of a record's source, and the id of the trace or the document."""
    source = values.decode_if_json(stored)
    if not isinstance(source, dict):
        return {"kind": "", "id": "", "trace_id": ""}
    kind, source_id = source["source_type"], values.truncate(contents.source_id(source) or "", limits.NAME)
    return {"kind": kind.capitalize(), "id": source_id, "trace_id": source_id if kind == "TRACE" else ""}


def _json_lines(rows: QuerySet[DatasetRecord]) -> Iterator[str]:
    for batch in selectors.each_record(rows):
        # The reader may be slow.
        release_connection()
        for row in batch:
            yield "{" + ", ".join(f'"{part}": {getattr(row, part)}' for part in contents.PARTS) + "}\n"


def _csv_rows(rows: QuerySet[DatasetRecord]) -> Iterator[list[str]]:
    yield ["dataset_record_id", *contents.PARTS]
    for batch in selectors.each_record(rows):
        yield from ([row.eid, *(getattr(row, part) for part in contents.PARTS)] for row in batch)
