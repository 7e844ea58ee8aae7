"""The inbox, mail addresses and password resets. This server sends no mail, and the links are forged."""

from projects.models import Role
from tests.access.api_routes import T
from tests.access.site_routes import form
from tests.access.table import ANYONE, SIGNED_IN, TRACKING, Route

ROUTES = [
    Route("GET", f"{T}/mlflow/notifications/list", Role.GUEST, features=(TRACKING,)),
    Route("POST", "/api/v4/user/notifications/read", SIGNED_IN, {"ids": [1]}),
    Route("GET", "/api/v4/user/notifications/settings", SIGNED_IN),
    Route("PUT", "/api/v4/user/notifications/settings", SIGNED_IN, {"topics": {"run.failed": "none"}}),
    Route("GET", "/users/notifications", SIGNED_IN),
    Route("POST", "/users/notifications/0/open", SIGNED_IN, status=404),
    Route("POST", "/users/notifications/read", SIGNED_IN, {"newest": 1}),
    *form("/users/notifications/settings", SIGNED_IN, (), 200),
    *(
        Route(method, url, needs, status=404)
        for url, needs in (
            ("/users/account/address", SIGNED_IN),
            ("/users/account/address/confirm", SIGNED_IN),
            ("/users/password/reset", ANYONE),
            ("/users/password/new", ANYONE),
        )
        for method in ("GET", "POST")
    ),
]
