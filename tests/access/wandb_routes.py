from projects.models import Role
from tests.access.api_routes import READ, WRITE, P
from tests.access.table import ANYONE, TRACKING, Route
from tests.access.tracking_page_routes import form, page

B = f"{P}/ml/wandb"
ARTIFACT = "artifact_versions/{artifact_pk}"

ROUTES = [
    # tests/wandb_api/test_graphql.py tries each mutation with each kind of caller.
    Route("POST", f"{B}/graphql", READ, b'{"query": "{ viewer { entity } }"}', (TRACKING,)),
    Route("POST", f"{B}/files/team/sweep/{{run}}/file_stream", WRITE, b"{}", (TRACKING,)),
    Route("GET", f"{B}/artifactsV2/default/team/QXJ0aWZhY3Q6MQ==/{{artifact_md5}}", READ, features=(TRACKING,)),
    # Without a key this is a link that the client printed: tests/wandb_api/test_runs.py follows those.
    Route("POST", f"{B}/team/sweep", READ, b"{}", (TRACKING,), status=404),
    # These go by a signature, which no token stands in for: tests/wandb_api/test_signed_addresses.py has valid ones.
    *(
        Route(method, f"{P}/packages/wandb/{resource}", ANYONE, b"", status=401)
        for resource in ("runs/{iid}/a.txt", "artifacts/{artifact_pk}/files/a.txt", "artifacts/{artifact_pk}/manifest")
        for method in ("GET", "PUT")
    ),
    page("open_wandb", "GET", Role.GUEST, 302, to="team/sweep/runs/{run}"),
    page("experiments/{experiment}/artifacts"),
    page(f"{ARTIFACT}/artifacts"),
    page(f"{ARTIFACT}/artifacts/a.txt"),
    *(
        Route("GET", f"/{{path}}/-/ml/{ARTIFACT}/report/{{forged_ticket}}/{rest}", ANYONE, status=404)
        for rest in ("", "a.html")
    ),
    *form(f"{ARTIFACT}/delete"),
]
