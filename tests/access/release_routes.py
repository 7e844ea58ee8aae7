"""The history, protections, release requests and manifests: their API and their pages."""

from dataclasses import replace

from tests.access.api_routes import registry, tracking
from tests.access.site_routes import LOCKED, MAINTAIN, MODEL, MODELS, READ, SETTINGS, WRITE, form, registry_form
from tests.access.table import REGISTRY, TRACKING, Route

GUARDED = f"{MODELS}/{{guarded_pk}}"
PROMPT = "/{path}/-/ml/prompts/{prompt_pk}"
GUARDED_PROMPT = "/{path}/-/ml/prompts/{guarded_prompt_pk}"
RESCUED = (f"{MODELS}/{{rescued_pk}}", "/{path}/-/ml/prompts/{rescued_prompt_pk}")
CHAMPION = {"name": "guarded", "alias": "champion"}


def in_person(routes):
    return [replace(route, in_person=True) for route in routes]


API = [
    *tracking("GET", "history/search", MAINTAIN),
    *tracking("GET", "history/export", MAINTAIN),
    *registry("GET", "registered-models/history", READ),
    *registry("GET", "registered-models/history/export", READ),
    *registry("POST", "registered-models/protections/policy", MAINTAIN, **CHAMPION, policy={"approvals": 2}),
    *in_person(
        registry(
            "POST", "registered-models/emergency-roll-back", MAINTAIN, name="rescued", alias="live", reason="Down."
        )
    ),
    *in_person(registry("POST", "release-requests/acknowledge", WRITE, request_id="{emergency}")),
    *registry("GET", "release-requests/record", READ, request_id=1),
    *registry("GET", "registered-models/as-of", READ, at="2026-03-01"),
    *registry("POST", "registered-models/roll-back", WRITE, **CHAMPION),
    *registry("GET", "registered-models/protections", READ),
    *registry("POST", "registered-models/protections", MAINTAIN, alias="champion"),
    *in_person(registry("DELETE", "registered-models/protections", MAINTAIN, **CHAMPION)),
    *registry("GET", "model-versions/manifest", READ, version="1"),
    *registry("POST", "release-requests/create", WRITE, **CHAMPION, version="1"),
    *registry("GET", "release-requests/get", READ, request_id=1),
    *registry("GET", "release-requests/search", READ),
    *in_person(registry("POST", "release-requests/approve", WRITE, request_id=1)),
    *in_person(registry("POST", "release-requests/reject", WRITE, request_id=1)),
    # The request is someone else's.
    *registry("POST", "release-requests/withdraw", MAINTAIN, request_id=1),
]

ROUTES = [
    *API,
    Route("GET", f"{SETTINGS}/history", MAINTAIN),
    Route("GET", "/{path}/-/ml/history.csv", MAINTAIN),
    *(
        route
        for url in RESCUED
        for route in (
            *form(
                f"{url}/protections/policy?alias=live", MAINTAIN, (REGISTRY,), approvals=2, approver_role="developer"
            ),
            *form(f"{url}/protections/checks/new?alias=live", MAINTAIN, (REGISTRY,), key="tests", value="passed"),
            *form(f"{url}/aliases/emergency_roll_back?alias=live", MAINTAIN, (REGISTRY,), version=1, reason="Down."),
        )
    ),
    Route("GET", f"{MODEL}/candidates.csv", READ, features=(TRACKING, REGISTRY)),
    *(
        Route("GET", url, READ, features=(REGISTRY,))
        for url in (
            f"{GUARDED}/history",
            f"{GUARDED}/releases",
            f"{GUARDED}/requests/1",
            f"{PROMPT}/history",
            f"{GUARDED_PROMPT}/releases",
            f"{GUARDED_PROMPT}/requests/2",
            f"{GUARDED}/history.csv",
            f"{PROMPT}/history.csv",
            f"{GUARDED}/requests/1/record",
            f"{GUARDED_PROMPT}/requests/2/record",
            f"{LOCKED}/manifest",
        )
    ),
    Route("POST", f"{GUARDED}/requests/1", WRITE, {"decision": "approve"}, (REGISTRY,)),
    Route("POST", f"{GUARDED}/aliases/roll_back", WRITE, {"alias": "champion", "version": 1}, (REGISTRY,)),
    Route("POST", f"{PROMPT}/aliases/roll_back", WRITE, {"alias": "production", "version": 1}, (REGISTRY,)),
    *registry_form(f"{GUARDED}/requests/new?alias=champion", version=1),
    *form(f"{MODEL}/protections/new", MAINTAIN, (REGISTRY,), alias="champion"),
    *form(f"{GUARDED}/protections/lift?alias=champion", MAINTAIN, (REGISTRY,)),
    Route("POST", f"{GUARDED_PROMPT}/requests/2", WRITE, {"decision": "approve"}, (REGISTRY,)),
    *registry_form(f"{GUARDED_PROMPT}/requests/new?alias=live", version=1),
    *form(f"{PROMPT}/protections/new", MAINTAIN, (REGISTRY,), alias="production"),
    *form(f"{GUARDED_PROMPT}/protections/lift?alias=live", MAINTAIN, (REGISTRY,)),
]
