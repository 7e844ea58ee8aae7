"""A group, an account of the sign-on provider, notifications, a quota and a retention rule."""

from tests.support.api import ok

_PEOPLE = """
from django.test import override_settings
from notifications.models import Channel, Topic
from notifications.services import inboxes
from projects.actors import Actor
from projects.models import Project, Role, User
from projects.oidc.claims import Profile
from projects.services import group_roles, groups, identities
project, owner = Project.objects.get(path="team/vision"), User.objects.get(username="owner")
linked = User.objects.create_user("linked")
with override_settings(OIDC_ISSUER="https://id.example.com"):
    identities.link_account(linked, Profile(subject="1", login="linked"))
group = groups.create_group(None, "auditors")
groups.add_members(None, group, [linked])
group_roles.add_role(Actor.operator(project), group, Role.REPORTER)
inboxes.choose(owner, {Topic.RUN_NAN: Channel.INBOX}, [project])
owner.mails.create(message=owner.inbox.earliest("pk"), attempts=1)
"""


class Part:
    def __init__(self, instance, api, visitor):
        self.api = api
        instance.shell(_PEOPLE)
        api.post("storage/set-quota", own_quota="20 GB")
        # Paused, so that it removes nothing, however late this is opened.
        rule = api.post("retention-rules/create", kind="traces", days=3650)["rule"]
        api.patch("retention-rules/update", rule_id=rule["rule_id"], is_paused=True)
        # Not the inbox, whose messages expire.
        self.pages = {"/team/vision/-/settings/members?page=1": ["auditors"]}

    def read(self):
        api = self.api
        for url in (
            "/api/v4/user/notifications/settings",
            "/api/v4/groups/auditors/members",
            f"{api.root}/members/all",
        ):
            ok(api.send("GET", url))
        api.get("storage/usage")
        api.get("retention-rules/list")
        api.get("release-requests/get", request_id=2)
