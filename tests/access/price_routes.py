"""A project's own prices of models."""

from projects.models import Role
from tests.access.api_routes import T
from tests.access.site_routes import SETTINGS, form
from tests.access.table import TRACKING, Route

RATES = {"input": "1", "output": "3"}
PRICES = f"{SETTINGS}/prices"


def api(method, route, role, /, **arguments):
    return Route(method, f"{T}/mlflow/prices/{route}", role, arguments, (TRACKING,))


ROUTES = [
    api("GET", "list", Role.GUEST),
    api("POST", "set", Role.MAINTAINER, model="new", **RATES),
    api("POST", "delete", Role.MAINTAINER, model="priced"),
    api("POST", "reprice", Role.MAINTAINER),
    Route("GET", PRICES, Role.MAINTAINER, features=(TRACKING,)),
    *form(f"{PRICES}/new", Role.MAINTAINER, (TRACKING,), model="new", **RATES),
    *form(f"{PRICES}/reprice", Role.MAINTAINER, (TRACKING,)),
    *form(f"{PRICES}/{{price_pk}}/edit", Role.MAINTAINER, (TRACKING,), **RATES),
    *form(f"{PRICES}/{{price_pk}}/delete", Role.MAINTAINER, (TRACKING,)),
]
