"""Names a request's route, for the metrics and the JSON log. Nothing that a client sent is part of the name."""

import re
from functools import cache

from django.http import HttpRequest

NO_ROUTE = "none"
_UNNAMED_PART = re.compile(r"\.[*+]|\[[^]]+\][*+]|\(\?:\w+(?:\|\w+)+\)")


def route_of(request: HttpRequest) -> str:
    """Return the pattern that took the request, such as /<project>/-/ml/candidates/<iid>."""
    if request.resolver_match:
        return readable_route(request.resolver_match.route)
    return "/static/" if request.path_info.startswith("/static/") else NO_ROUTE


@cache
def readable_route(pattern: str) -> str:
    """Spell a URL pattern as the docs would. The admin's hundreds of routes count as one."""
    from django.contrib.admindocs import utils  # It loads docutils, if that is installed.

    if pattern.startswith("admin/"):
        return "/admin/"
    route = utils.replace_named_groups(pattern.replace("(?:/+|$)", "/"))
    route = _UNNAMED_PART.sub("<any>", route)
    route = utils.replace_metacharacters(utils.remove_non_capturing_groups(route))
    return "/" + re.sub(r"(?<=<)\w+:|\\", "", route)
