"""Whatever arrives, the answer is a result or a refusal, and a refusal stores nothing."""

import json
from pathlib import PurePosixPath
from urllib.parse import quote, urlencode, urlsplit

import pytest
from django.db import transaction
from django.urls import resolve
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol.errors import InvalidParameter
from protocol.filters import FilterError, parse_filter
from protocol.paths import clean_path
from tests.access import api_routes, release_routes, webhook_routes, world
from tests.access.test_every_route import fill_in
from tests.support.api import content_of
from tests.support.database import stored_rows

ROUTES = [*api_routes.ROUTES, *webhook_routes.ROUTES, *(route for route in release_routes.API if not route.in_person)]
NASTY = [
    *("", " ", "\0", "\ud800", "a\nb", "%", "'", "..", "/", "é" * 300, "x" * 70_000, "²", "-1", "1.2.3", "9" * 5000),
    *("NaN", "1e999", "runs:/", "models:/", "models:/ranker/", "models:/@", "http://[", "mlflow-artifacts:/../x"),
    *(0, -1, 2**63, -(2**63) - 1, 10**400, 1.5, 1e308, True, None),
    *([], [""], ["\0"], [None], [2**70], [[]], {}, [{}], [{"key": "k" * 251}], [{"key": "k", "value": None}]),
    [{"key": "k", "value": 1, "timestamp": 2**63, "step": None, "model_id": "m-0"}],
    [{"field_name": "metrics."}, {"field_name": "tags"}, {"dataset_name": ""}],
]
PIECES = [
    *(
        "metrics.loss",
        "params.lr",
        "tags.`a b`",
        "attributes.status",
        "start_time",
        "datasets.name",
        "name",
        "x.y",
        "metrics.",
    ),
    *("=", "!=", "<", ">=", "LIKE", "ilike", "IN", "NOT", "IS", "NULL", "AND", "or", "(", ")", ",", " "),
    *("1", "-1e999", "9" * 30, "1.5", "'a'", '"%_\\[*"', "''", "'", "`", '"'),
]
FILTERS = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map(" ".join)
TERMS = st.builds(
    "{} {} {}".format,
    st.sampled_from(PIECES[:9]),
    st.sampled_from(["=", "!=", "<", "LIKE", "ILIKE", "IN", "NOT IN", "IS NOT"]),
    st.sampled_from([*PIECES[-10:-3], "NULL", "(1, 2.5)", "('a', 1)", "('a')", f"({'9' * 30})"]),
)
SEARCHES = [
    *(("POST", route) for route in ("runs/search", "experiments/search", "logged-models/search")),
    *(("GET", route) for route in ("registered-models/search", "model-versions/search")),
]


def fields_to_try(names):
    """Each field of each handler once, though a search is listed under both GET and POST."""
    found = {}
    for route in ROUTES:
        view = resolve(urlsplit(route.url.format(**names)).path).func
        if endpoint := getattr(getattr(view, "cls", None), "endpoints", {}).get(route.method):
            found.setdefault((endpoint.handler, route.url, str(route.arguments)), (route, endpoint.shape))
    return [(route, shape.__struct_fields__) for route, shape in found.values()]


@pytest.mark.slow
def test_no_value_in_any_field_of_any_route_breaks_the_server(api, actor, caplog):
    caplog.set_level("WARNING", "shortlist")
    names = world.fill(actor)
    before, broken = stored_rows(), []
    for route, fields in fields_to_try(names):
        url = route.url.format(**names)
        for field in fields:
            for value in NASTY:
                arguments = {name: fill_in(each, names) for name, each in route.arguments.items()} | {field: value}
                with transaction.atomic():
                    response = api.send(route.method, url, json.dumps(arguments).encode())
                    # What a success wrote is undone here. What a refusal wrote would show at the end.
                    transaction.set_rollback(response.status_code == 200 or transaction.get_rollback())
                if response.status_code >= 500 or (response.status_code != 200 and not response.json()["message"]):
                    broken.append(f"{route} {field}={ascii(value)[:60]}")
    assert broken == []
    assert stored_rows() == before


@pytest.mark.once
@settings(max_examples=1000)
@given(FILTERS | st.text())
def test_the_filter_parser_parses_or_points_into_the_filter(text):
    try:
        parse_filter(text)
    except FilterError as error:
        position = error.position
    except InvalidParameter:
        position = text.index("\0")
    else:
        position = 0
    assert 0 <= position <= len(text)


def test_every_search_answers_or_refuses_any_filter_and_order(api, actor):
    world.fill(actor)

    @settings(max_examples=150)
    @given(
        FILTERS | st.lists(TERMS, min_size=1, max_size=2).map(" OR ".join),
        st.lists(st.sampled_from(PIECES[:9]), max_size=2),
    )
    def check(text, order_by):
        for method, route in SEARCHES:
            order = [{"field_name": name} for name in order_by] if route.startswith("logged") else order_by
            response = api.call(method, route, experiment_ids=["1"], filter=text, order_by=order)
            assert response.status_code in (200, 400)

    check()


PATHS = st.lists(
    st.sampled_from(["a", ".", "..", "/", "\\", "%2e", "%2F", "\0", "\n", "é", " ", "C:", "#", "?"]), max_size=7
).map("".join)


@pytest.mark.once
@settings(max_examples=500)
@given(PATHS | st.text())
def test_a_clean_path_stays_inside_its_folder_and_is_clean_already(path):
    try:
        cleaned = clean_path(path)
    except InvalidParameter:
        return
    assert clean_path(cleaned) == cleaned
    assert not PurePosixPath(cleaned).is_absolute()
    assert ".." not in PurePosixPath(cleaned).parts
    assert not set(cleaned) & set("\\\0\n")


@pytest.mark.slow
def test_every_file_route_treats_a_path_alike(api):
    api.new_run()
    folders = [f"{api.artifacts}/candidate:1", f"{api.root}/packages/ml_models/candidate:1/files"]
    folders.append(f"{api.root}/packages/generic/ml_experiment_0/1")

    @settings(max_examples=100)
    @given(PATHS)
    def check(path):
        statuses = set()
        for folder in folders:
            url = f"{folder}/d/{quote(path)}/f"
            put, get = api.send("PUT", url, b"x"), api.send("GET", url)
            statuses.add((put.status_code // 100, get.status_code // 100, content_of(get) == b"x"))
            listing = api.send("GET", f"{api.artifacts}?{urlencode({'path': f'candidate:1/d/{path}'})}")
            assert listing.status_code // 100 == put.status_code // 100
        assert statuses in ({(2, 2, True)}, {(4, 4, False)})

    check()
