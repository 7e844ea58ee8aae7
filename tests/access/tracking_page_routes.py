from projects.models import Role
from tests.access.table import ANYONE, TRACKING, Route


def page(url, method="GET", needs=Role.GUEST, status=None, /, **arguments):
    return Route(method, f"/{{path}}/-/ml/{url}", needs, arguments, (TRACKING,), status)


def form(url, /, **arguments):
    return [page(url, "GET", Role.DEVELOPER), page(url, "POST", Role.DEVELOPER, **arguments)]


ROUTES = [
    Route("GET", "/users/sign_in", ANYONE),
    Route("POST", "/users/sign_out", ANYONE),
    Route("GET", "/api/v4/projects/{id}/ml/mlflow/", ANYONE),
    page("open", "GET", Role.GUEST, 302, to="#/experiments/{experiment}/runs/{run}"),
    page("experiments"),
    page("experiments/{experiment}"),
    page("experiments/{experiment}.csv"),
    page("experiments/{experiment}/charts"),
    page("experiments/{experiment}/objective", "POST", Role.DEVELOPER, metric="a", direction="minimize", summary="min"),
    page("candidates/{iid}"),
    page("candidates/compare", c=["{iid}", "{other_iid}"]),
    page("candidates/curves", c="{iid}", metric="loss"),
    *form("experiments/new", name="new"),
    *form("experiments/{experiment}/edit", name="renamed"),
    *form("experiments/{experiment}/delete"),
    *form("candidates/{iid}/edit", name="renamed"),
    *form("candidates/{iid}/remove_tag?key=k"),
    *form("candidates/tag?c={iid}", key="k"),
    *form("candidates/move?c={iid}", experiment="0"),
    *form("candidates/delete?c={iid}"),
]
