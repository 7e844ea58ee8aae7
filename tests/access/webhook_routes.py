"""Webhooks. The name in their URL is never looked up: see `no_dns` in tests/conftest.py."""

from projects.models import Role
from tests.access.api_routes import T
from tests.access.site_routes import SETTINGS, form
from tests.access.table import REGISTRY, TRACKING, Route

FIELDS = {"name": "deploy", "url": "https://receiver.invalid/hook"}
EVENT = {"entity": "MODEL_VERSION", "action": "CREATED"}
WEBHOOKS = f"{SETTINGS}/webhooks"
WEBHOOK = f"{WEBHOOKS}/{{webhook_pk}}"


def api(method, route, /, **arguments):
    return Route(method, f"{T}/mlflow/webhooks{route}", Role.MAINTAINER, arguments, (TRACKING, REGISTRY))


def page(method, url):
    return Route(method, url, Role.MAINTAINER)


ROUTES = [
    api("POST", "", **FIELDS, events=[EVENT]),
    api("GET", ""),
    api("GET", "/{webhook}"),
    api("PATCH", "/{webhook}", status="DISABLED"),
    api("DELETE", "/{webhook}"),
    api("POST", "/{webhook}/test"),
    *(page("GET", url) for url in (WEBHOOKS, WEBHOOK, f"{WEBHOOK}/deliveries/{{delivery_pk}}")),
    *(page("POST", f"{WEBHOOK}/{action}") for action in ("enable", "test", "deliveries/{delivery_pk}/send_again")),
    *form(f"{WEBHOOKS}/new", Role.MAINTAINER, **FIELDS, events=["prompt.created"]),
    *form(f"{WEBHOOK}/edit", Role.MAINTAINER, **FIELDS, events=["prompt.created"]),
    *form(f"{WEBHOOK}/disable", Role.MAINTAINER),
    *form(f"{WEBHOOK}/delete", Role.MAINTAINER),
]
