from projects.models import Role
from tests.access.table import ANYONE, Route
from tests.access.tracking_page_routes import form, page

ROUTES = [
    Route("GET", "/api/v4/projects/{id}/ml/mlflow/static-files/lib/notebook-trace-renderer/index.html", ANYONE),
    page("experiments/{experiment}/traces"),
    page("experiments/{experiment}/traces/overview"),
    page("candidates/{iid}/traces"),
    page("candidates/{iid}/traces/compare?with={iid}"),
    page("traces/{trace}"),
    page("traces/{trace}/spans/aaaaaaaaaaaaaaaa.json"),
    *form("experiments/{experiment}/traces/delete?c={trace}"),
    page("traces/{trace}", "POST", Role.DEVELOPER, asked="{no_questions}"),
    page("traces/{trace}/attachments/a"),
    page("traces/{trace}/assessments/gone/withdraw", "POST", Role.DEVELOPER),
    page("traces/{trace}/session"),
    page("experiments/{experiment}/sessions"),
    *form("experiments/{experiment}/traces/review", question="correct"),
    *form("candidates/{iid}/traces/review", question="correct"),
    # A walk is its own reviewer's, and nobody's here.
    page("reviews/1/1", "GET", Role.DEVELOPER, 404),
    page("reviews/1/1", "POST", Role.DEVELOPER, 404),
    page("reviews/1/end", "GET", Role.DEVELOPER, 404),
]
