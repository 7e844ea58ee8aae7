"""Usage, quotas and retention rules."""

from tests.access.api_routes import MAINTAIN, WRITE, tracking
from tests.access.release_routes import in_person
from tests.access.site_routes import SETTINGS, form
from tests.access.table import TRACKING, Route

STORAGE = f"{SETTINGS}/storage"
RULE = {"kind": "trash", "days": 30}

ROUTES = [
    *tracking("GET", "storage/usage", WRITE),
    *tracking("GET", "storage/experiments", WRITE),
    *tracking("GET", "storage/runs", WRITE, experiment_id="{experiment}"),
    *tracking("GET", "retention-rules/list", WRITE),
    *tracking("POST", "retention-rules/preview", MAINTAIN, **RULE),
    *in_person(
        [
            *tracking("POST", "storage/set-quota", MAINTAIN, own_quota="1 GB"),
            *tracking("POST", "retention-rules/create", MAINTAIN, **RULE),
            *tracking("PATCH", "retention-rules/update", MAINTAIN, rule_id="{rule_pk}", is_paused=True),
            *tracking("DELETE", "retention-rules/delete", MAINTAIN, rule_id="{rule_pk}"),
        ]
    ),
    Route("GET", STORAGE, WRITE),
    Route("GET", f"{STORAGE}/experiments/{{experiment}}", WRITE, features=(TRACKING,)),
    *form(f"{STORAGE}/quota", MAINTAIN, own_quota="1 GB"),
    *form(f"{STORAGE}/rules/new", MAINTAIN, **RULE),
    *form(f"{STORAGE}/rules/preview?kind=trash&days=30", MAINTAIN),
    *form(f"{STORAGE}/rules/{{rule_pk}}", MAINTAIN, is_paused="True"),
    *form(f"{STORAGE}/rules/{{rule_pk}}/delete", MAINTAIN),
]
