import html
import re

import pytest
from django.test.utils import override_script_prefix

from projects.models import Role
from tests.support.factories import make_registered_version
from tests.support.pages import html_of, signed_in, submit


@pytest.mark.once
@override_script_prefix("/tools/ml")
def test_under_a_prefix_every_link_keeps_it_and_leads_to_a_page(actor, settings):
    settings.PUBLIC_URL, settings.STATIC_URL = "https://ml.example/tools/ml", "/tools/ml/static/"
    settings.FORCE_SCRIPT_NAME = "/tools/ml"
    make_registered_version(actor)
    client = signed_in(actor.project, Role.OWNER)
    waiting, seen = ["/tools/ml/"], set()
    while waiting:
        url = waiting.pop()
        assert url.startswith("/tools/ml/")
        for link in re.findall(r'<a [^>]*href="(/[^"#]*)', html_of(client.get(url.removeprefix("/tools/ml")))):
            # The leaderboard's links to other views of itself never end.
            if link not in seen and not re.search(r"download|[.=]csv|/experiments/.*[?.]", link):
                seen.add(link)
                waiting.append(html.unescape(link))
    assert len(seen) > 40
    invited = submit(client, "/team/vision/-/settings/invitations/new", name="x", days=1, role=10)
    assert "https://ml.example/tools/ml/users/invitation?secret=" in invited
