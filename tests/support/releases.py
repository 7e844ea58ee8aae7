"""Short forms of the calls about releases, and callers who are people."""

from projects.models import Role, User
from projects.services import members, tokens
from tests.support.api import Api, assert_refused


def api_as(actor, username, role=Role.DEVELOPER):
    """A new member, with a personal token. The Api's `user` is that member."""
    user = User.objects.create_user(username)
    members.set_member(actor, user, role)
    api = Api.in_process(actor.project.pk, tokens.create_personal_token(user, name="own")[1])
    api.user = user
    return api


def set_alias(api, version, alias="champion"):
    api.post("registered-models/alias", name="m", alias=alias, version=version)


def set_stage(api, version, stage, **options):
    api.post("model-versions/transition-stage", name="m", version=version, stage=stage, **options)


def protect(api, **label):
    api.post("registered-models/protections", name="m", **label)


def ask(api, **arguments):
    """Make a release request, and return its id."""
    return api.post("release-requests/create", name="m", **arguments)["release_request"]["request_id"]


def status(api, request_id):
    return api.get("release-requests/get", request_id=request_id)["release_request"]["status"]


def aliases(api):
    model = api.get("registered-models/get", name="m")["registered_model"]
    return {each["alias"]: int(each["version"]) for each in model.get("aliases", [])}


def stages(api):
    found = api.get("model-versions/search", filter="name='m'")["model_versions"]
    return {int(each["version"]): each["current_stage"] for each in found if each["current_stage"] != "None"}


def entries(api, **arguments):
    """Return the entries of the history, oldest first."""
    return api.get("registered-models/history", name="m", **arguments).get("entries", [])[::-1]


def assert_denied(response, words):
    assert_refused(response, 403, "PERMISSION_DENIED", words)


def assert_conflict(response, words):
    assert_refused(response, 409, "RESOURCE_CONFLICT", words)


def set_policy(api, label=None, comment="Agreed.", **policy):
    label = label or {"alias": "champion"}
    answer = api.post("registered-models/protections/policy", name="m", **label, policy=policy, comment=comment)
    return answer["protection"]


def approve(api, request_id, **arguments):
    return api.post("release-requests/approve", request_id=request_id, **arguments)["release_request"]


def read(api, request_id):
    return api.get("release-requests/get", request_id=request_id)["release_request"]


def set_tag(api, version, key="tests", value="passed"):
    api.post("model-versions/set-tag", name="m", version=version, key=key, value=value)
