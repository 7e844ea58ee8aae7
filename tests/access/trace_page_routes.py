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
]
