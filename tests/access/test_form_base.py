"""Every form and button on the pages goes through web.forms, so a rule that is added there holds for all."""

from pathlib import Path

from django.conf import settings
from django.http import HttpResponse

from projects.models import Role
from projects.services.members import set_member
from projects.services.tokens import create_personal_token
from tests.access import world
from tests.access.table import SIGNED_IN, Route
from tests.access.test_every_route import PAGES, client_of, send

# Django's own views sign in and out, and the probes take no form.
NOT_FORMS = ("/users/sign_in", "/users/sign_out", "/health", "/api/")
# The tables list these two with addresses that give 404.
ADDRESSES_THAT_FIND = {
    "/users/account/tokens/{token_pk}/revoke": "/users/account/tokens/{own_token_pk}/revoke",
    "/users/account/projects/0/leave": "/users/account/projects/{id}/leave",
}
# These need mail, a link from one, or a message: tests/notifications posts them.
NEED_MORE = ("/users/account/address", "/users/password/", "/users/notifications/0/")
# These need a provider: tests/projects/sign_on posts them.
NEED_MORE += ("/users/sign_on",)
# A review needs its signed questions, and a walk its own reviewer: tests/traces posts both.
NEED_MORE += ("/{path}/-/ml/reviews/",)
REVIEW = "/{path}/-/ml/traces/{trace}"
INTERCEPTED = 299


def test_every_page_that_takes_a_post_hands_it_to_the_form_base(actor, monkeypatch):
    names, superuser = world.fill(actor), world.people(actor)[-1]
    set_member(actor, superuser.user, Role.OWNER)
    token, _ = create_personal_token(superuser.user, name="own")
    names["own_token_pk"] = token.pk
    urls = {ADDRESSES_THAT_FIND.get(route.url, route.url) for route in PAGES if not route.url.startswith(NOT_FORMS)}
    # A report's files go by a ticket, and the tables have no valid one.
    urls = {url for url in urls if "{forged_ticket}" not in url and not url.startswith(NEED_MORE)} - {REVIEW}
    monkeypatch.setattr("web.forms._submit", lambda *arguments: HttpResponse(status=INTERCEPTED))

    client, wrong = client_of(superuser), []
    for url in sorted(urls):
        response, wrote = send(Route("POST", url, SIGNED_IN), names, client)
        if wrote or response.status_code not in (INTERCEPTED, 405):
            wrong.append(f"{url} gave {response.status_code}, wrote={wrote}")
    assert wrong == []


def test_only_the_admin_writes_a_post_form_without_the_tag():
    folder = Path(settings.TEMPLATES[0]["DIRS"][0])
    by_hand = {path.parent.name for path in folder.rglob("*.html") if 'method="post"' in path.read_text().lower()}
    assert by_hand == {"admin"}
