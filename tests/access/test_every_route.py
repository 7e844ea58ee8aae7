"""Walks every route with every kind of caller. A route that the tables do not list fails the first test."""

import importlib
import json
import re
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve, reverse

from projects.models import Feature, Project, Role, Visibility
from projects.services.features import set_project_feature
from tests.access import world
from tests.access.table import ANY_TOKEN, ANYONE, SIGNED_IN, SUPERUSER
from tests.support.api import content_of
from tests.support.database import recorded_writes

ROUTES = [
    route
    for table in sorted(Path(__file__).parent.glob("*_routes.py"))
    for route in importlib.import_module(f"tests.access.{table.stem}").ROUTES
]
API = [route for route in ROUTES if route.url.startswith("/api/") and route.needs != ANYONE]
PAGES = [route for route in ROUTES if route not in API]
SIGN_IN = "/users/sign_in"
BOOKKEEPING = re.compile(r'"last_used_on"|django_session|traces_datasetread')


@pytest.fixture
def names(actor):
    return world.fill(actor)


@pytest.fixture
def people(actor):
    return world.people(actor)


def patterns(resolver=None, prefix=""):
    for entry in (resolver or get_resolver()).url_patterns:
        route = prefix + str(entry.pattern).removeprefix("^" if prefix else "")
        if isinstance(entry, URLResolver):
            yield from patterns(entry, route)
        else:
            yield route, entry


def send(route, names, client, token=None):
    """Gives the response, and whether the request wrote anything. Its writes are undone."""
    url, headers = route.url.format(**names), {"Authorization": f"Bearer {token}"} if token else {}
    body, content_type = route.arguments, "application/octet-stream"
    if isinstance(body, dict):
        arguments = {name: fill_in(value, names) for name, value in body.items()}
        if route.method == "GET":
            url, body = f"{url}?{urlencode(arguments, doseq=True)}" if arguments else url, b""
        elif url.startswith("/api/"):
            body, content_type = json.dumps(arguments), "application/json"
        else:
            body, content_type = urlencode(arguments, doseq=True), "application/x-www-form-urlencoded"
    with transaction.atomic(), recorded_writes() as writes:
        response = client.generic(route.method, url, body, content_type, headers=headers)
        content_of(response)
        transaction.set_rollback(True)
    return response, any(not BOOKKEEPING.search(sql) for sql in writes)


def fill_in(value, names):
    if isinstance(value, list):
        return [fill_in(each, names) for each in value]
    return value.format(**names) if isinstance(value, str) else value


def client_of(caller):
    client = Client()
    if caller.user:
        client.force_login(caller.user, backend="django.contrib.auth.backends.ModelBackend")
    return client


def is_enough(caller, needs):
    """Whether the caller may use a route that is in no project."""
    return needs in (ANYONE, ANY_TOKEN) or (caller.user and (needs == SIGNED_IN or caller.user.is_superuser))


def set_visibility(project, visibility):
    Project.objects.filter(pk=project.pk).update(visibility=visibility)


def test_the_tables_list_every_route(names):
    listed = {(resolve(urlsplit(route.url.format(**names)).path).route, route.method) for route in ROUTES}
    unlisted = []
    for route, pattern in patterns():
        methods = getattr(getattr(pattern.callback, "cls", None), "roles", None)
        if methods:
            unlisted += [f"{method} {route}" for method in methods if (route, method) not in listed]
        elif not route.startswith("admin/") and route not in {known for known, _ in listed}:
            unlisted.append(route)
    assert unlisted == []


@pytest.mark.parametrize("visibility", Visibility.values)
def test_the_api_gives_each_caller_what_its_role_allows(actor, names, people, visibility):
    set_visibility(actor.project, visibility)
    owner = next(person.user for person in people if person.name == "owner")
    wrong = []
    for caller in people + world.token_holders(actor, owner):
        if caller.role and visibility != Visibility.PRIVATE:
            continue
        role = caller.role or (None if visibility == Visibility.PRIVATE else Role.GUEST)
        client = client_of(caller) if caller.token is None else Client()
        for route in API:
            if not caller.is_known:
                refusal = 401, None
            elif not isinstance(route.needs, Role):
                may = is_enough(caller, route.needs) and (route.method == "GET" or not caller.read_only)
                refusal = None if may else (403, "PERMISSION_DENIED")
            elif role is None:
                refusal = 404, "RESOURCE_DOES_NOT_EXIST"
            elif (
                role < route.needs
                or (caller.read_only and route.needs > Role.REPORTER)
                or (route.in_person and not caller.user)
            ):
                refusal = 403, "PERMISSION_DENIED"
            else:
                refusal = None
            response, wrote = send(route, names, client, caller.token)
            if refusal:
                status, code = refusal
                # OTLP and wandb's protocol have errors of their own shapes.
                code = None if route.url.endswith("/v1/traces") or "/ml/wandb/" in route.url else code
                is_right = (response.status_code, response.json().get("error_code")) == (status, code) and not wrote
            else:
                is_right = response.status_code == (route.status or 200) and not (wrote and route.needs == Role.GUEST)
            if not is_right:
                wrong.append(f"{caller.name}: {route} gave {response.status_code}, wrote={wrote}")
    assert wrong == []


@pytest.mark.parametrize("visibility", Visibility.values)
def test_the_pages_give_each_visitor_what_their_role_allows(actor, names, people, visibility):
    set_visibility(actor.project, visibility)
    holder = world.Caller("an owner's token, without a session", token=people[-1].token)
    wrong = []
    for caller in [world.Caller("anonymous"), holder, *people]:
        if caller.role and visibility != Visibility.PRIVATE:
            continue
        may_look = visibility == Visibility.PUBLIC or (visibility == Visibility.INTERNAL and caller.user)
        role = caller.role or (Role.GUEST if may_look else None)
        client = client_of(caller)
        session = {name: cookie.value for name, cookie in client.cookies.items()}
        for route in PAGES:
            if route.needs in (ANYONE, SIGNED_IN, SUPERUSER):
                may = is_enough(caller, route.needs)
            else:
                may = role and role >= route.needs and (caller.user or not route.url.endswith("/views/new"))
            client.cookies.clear()
            client.cookies.load(session)
            response, wrote = send(route, names, client, None if caller.user else caller.token)
            asks_to_sign_in = response.get("Location", "").startswith(f"{SIGN_IN}?next=")
            if may:
                expected = route.status or (200 if route.method == "GET" else 302)
                is_right = response.status_code == expected and not asks_to_sign_in
            elif caller.user:
                is_right = response.status_code == (403 if role or route.needs == SUPERUSER else 404) and not wrote
            else:
                is_right = asks_to_sign_in and not wrote
            if not is_right:
                wrong.append(f"{caller.name}: {route} gave {response.status_code}, wrote={wrote}")
    assert wrong == []


def test_no_form_is_taken_without_its_csrf_token(names, people):
    client = Client(enforce_csrf_checks=True)
    client.cookies = client_of(people[-1]).cookies
    forms = [route for route in PAGES if route.method != "GET" and not route.url.startswith("/api/")]
    taken = [str(route) for route in forms if send(route, names, client)[0].status_code != 403]
    assert taken == []


@pytest.mark.parametrize("feature", Feature)
def test_a_disabled_feature_takes_away_its_routes_and_no_others(actor, names, people, feature):
    set_project_feature(actor, feature, enabled=False)
    superuser = people[-1]
    wrong = []
    for route in ROUTES:
        response, wrote = send(route, names, client_of(superuser), superuser.token)
        is_off = feature in route.features
        if (response.status_code == 404) != (is_off or route.status == 404) or (is_off and wrote):
            wrong.append(f"{route} gave {response.status_code}")
    assert wrong == []


def test_the_admin_is_closed_to_all_but_staff(names, people):
    urls = [
        reverse(f"admin:{pattern.name}", kwargs=dict.fromkeys(pattern.pattern.regex.groupindex, "1"))
        for route, pattern in patterns()
        if route.startswith("admin/") and pattern.name not in (None, "login", "app_list")
    ]
    owner = next(person for person in people if person.name == "owner")
    for client in (Client(), client_of(owner)):
        let_in = [
            url for url in urls if not re.match(r"/admin/($|login)|/users/sign_in", client.get(url).get("Location", ""))
        ]
        assert let_in == []
    assert len(urls) > 5
