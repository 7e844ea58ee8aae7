from urllib.parse import quote

from projects.models import Role
from tests.access.table import ANYONE, TRACKING, Route


def page(url, method="GET", needs=Role.GUEST, status=None, /, **arguments):
    return Route(method, f"/{{path}}/-/ml/{url}", needs, arguments, (TRACKING,), status)


def form(url, /, **arguments):
    return [page(url, "GET", Role.DEVELOPER), page(url, "POST", Role.DEVELOPER, **arguments)]


PANEL = "c={iid}&show=" + quote('{"kind":"lines","metrics":["loss"]}')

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
    page("candidates/{iid}/logs"),
    page("experiments/{experiment}/sweep"),
    page("experiments/{experiment}/views/{view_pk}", "GET", Role.GUEST, 302),
    page("experiments/{experiment}/views/new"),
    page("experiments/{experiment}/views/new", "POST", Role.GUEST, name="mine", audience="own"),
    *form("experiments/{experiment}/views/{view_pk}/delete"),
    page(f"panel?{PANEL}"),
    page(f"panel?{PANEL}&as=csv"),
    page(f"panel/edit?{PANEL}"),
    page("pulse", experiment="{experiment}"),
    page("reports"),
    page("reports/{report_pk}"),
    page("reports/{frozen_report_pk}/panels/0?as=csv"),
    page("reports/{frozen_report_pk}/panels/0/a.png"),
    *form("reports/new", title="new"),
    *form(f"reports/add?{PANEL}", title="new"),
    *form("reports/{report_pk}/edit", title="renamed"),
    *form("reports/{report_pk}/freeze"),
    *(
        page(f"reports/{{frozen_report_pk}}/{action}", method, Role.MAINTAINER)
        for action in ("thaw", "delete")
        for method in ("GET", "POST")
    ),
    *form("experiments/new", name="new"),
    *form("experiments/{experiment}/edit", name="renamed"),
    *form("experiments/{experiment}/delete"),
    *form("candidates/{iid}/edit", name="renamed"),
    *form("candidates/{iid}/remove_tag?key=k"),
    *form("candidates/tag?c={iid}", key="k"),
    *form("candidates/move?c={iid}", experiment="0"),
    *form("candidates/delete?c={iid}"),
]
