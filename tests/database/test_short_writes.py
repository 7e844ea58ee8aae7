"""No write runs a statement for each of its items in one transaction, where all other writers would wait for it."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from packages_app.models import PackageFile
from protocol import limits
from registry.models import Version
from tests.support import traces
from tests.support.api import ok, pairs
from traces.models import Assessment, Trace
from traces.services import spans

MAX_STATEMENTS = 70


def test_a_trace_with_the_most_assessments(api, django_assert_max_num_queries):
    count = limits.TRACE_ASSESSMENTS
    given = [{"assessment_id": f"a{n}", "assessment_name": "ok", "feedback": {"value": n}} for n in range(count)]
    given[0]["overrides"], given[3]["overrides"] = "a1", "a2"
    trace_id = traces.new_id()
    for _ in range(2):
        with django_assert_max_num_queries(MAX_STATEMENTS):
            traces.log(api, trace_id, assessments=given)

    assert Assessment.objects.count() == count
    assert set(Assessment.objects.filter(is_valid=False).values_list("eid", flat=True)) == {"a1", "a2"}


@pytest.mark.django_db(transaction=True)
def test_an_export_of_many_traces_lets_other_writers_in(api, monkeypatch):
    monkeypatch.setattr(spans, "STEP_TRACES", 2)
    sent = [traces.span(traces.new_id()) for _ in range(5)]
    with CaptureQueriesContext(connection) as queries:
        ok(traces.post_export(api, traces.export_body(*sent)))

    transactions = "\n".join(query["sql"] for query in queries).split("COMMIT")
    assert [count for each in transactions if (count := each.count("INTO tracking_span "))] == [2, 2, 1]
    assert Trace.objects.filter(span_count=1).count() == 5


def test_a_version_of_many_files(api, django_assert_max_num_queries):
    run = api.new_run()
    api.upload(f"candidate:{run}/modèle/é", b"weights")
    first = PackageFile.objects.get()
    names = [f"shard/{number}" for number in range(10_000)]
    PackageFile.objects.bulk_create(
        PackageFile(package_id=first.package_id, blob_id=first.blob_id, path=f"modèle/{name}") for name in names
    )
    api.post("registered-models/create", name="m")
    with django_assert_max_num_queries(40):
        api.post("model-versions/create", name="m", source=f"runs:/{run}/modèle")

    assert set(Version.objects.get().package.files.values_list("path", flat=True)) == {"é", *names}


def test_the_longest_lists_of_tags_params_models_and_metrics(api, django_assert_max_num_queries):
    many = pairs({f"k{number}": "v" for number in range(limits.LIST_ITEMS)})
    run = api.new_run()
    model = api.post("logged-models", experiment_id="0")["model"]["info"]["model_id"]
    metrics = [{"key": f"k{n}", "value": 1, "timestamp": 1, "model_id": model} for n in range(limits.BATCH_METRICS)]
    for route, arguments in [
        ("runs/create", {"experiment_id": "0", "tags": many}),
        (f"logged-models/{model}/params", {"params": many}),
        ("runs/outputs", {"run_id": run, "models": [{"model_id": f"m-{n}"} for n in range(1000)]}),
        ("runs/log-batch", {"run_id": run, "metrics": metrics}),
    ]:
        with django_assert_max_num_queries(MAX_STATEMENTS):
            api.post(route, **arguments)
