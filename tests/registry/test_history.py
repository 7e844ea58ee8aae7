import pytest
from django.db import IntegrityError, connection, transaction

from operations import trash
from operations.purge import purge
from projects.models import Action, Change, Role, User
from projects.services import history, members, tokens
from registry import history as model_history
from registry.models import Alias, Model, Version
from registry.services import aliases as alias_services
from tests.support.api import assert_invalid
from tests.support.registry import register
from tests.support.releases import aliases, assert_conflict, assert_denied, entries, protect, set_alias, set_stage

ROLL_BACK = "registered-models/roll-back"


def told(found):
    return [" ".join(filter(None, (each["action"], each.get("version"), each.get("key")))) for each in found]


def test_every_write_is_recorded_with_its_author_and_a_write_that_changes_nothing_is_not(actor, run_id, requester):
    register(requester, run_id=run_id)
    for _ in range(2):
        requester.patch("registered-models/update", name="m", description="Ranks.")
        requester.patch("model-versions/update", name="m", version=1, description="First.")
        requester.post("registered-models/set-tag", name="m", key="team", value="red")
        requester.post("model-versions/set-tag", name="m", version=1, key="ok", value="")
        set_alias(requester, 1)
        set_stage(requester, 1, "Staging")
    for _ in range(2):
        requester.delete("registered-models/delete-tag", name="m", key="team")
        requester.delete("model-versions/delete-tag", name="m", version=1, key="ok")
    register(requester, source=f"runs:/{run_id}/model")
    set_stage(requester, 2, "Staging", archive_existing_versions=True)
    requester.delete("model-versions/delete", name="m", version=1)
    requester.post("registered-models/rename", name="m", new_name="n")
    requester.post("registered-models/rename", name="n", new_name="m")
    mine = entries(requester)[1:]
    trash.restore(actor, Version.objects.get(number=1))
    trash.move_to_trash(actor, Model.objects.get())
    trash.restore(actor, Model.objects.get())

    assert told(entries(requester)) == [
        *("model.created", "version.created 1", "model.described", "version.described 1", "model_tag.set team"),
        *("version_tag.set 1 ok", "version.locked 1", "alias.set 1 champion", "stage.set 1 Staging"),
        *("model_tag.deleted team", "version_tag.deleted 1 ok", "version.created 2", "stage.set 1 Archived"),
        *("stage.set 2 Staging", "alias.deleted 1 champion", "version.deleted 1", "model.renamed", "model.renamed"),
        *("version.restored 1", "model.deleted", "model.restored"),
    ]
    assert {each["author"] for each in mine} == {"requester"}
    assert told(entries(requester, alias="champion")) == ["alias.set 1 champion", "alias.deleted 1 champion"]
    assert told(entries(requester, version=2)) == ["version.created 2", "stage.set 2 Staging"]


def test_a_change_whose_entry_cannot_be_written_does_not_happen(actor, three, monkeypatch):
    def fail(*args, **kwargs):
        raise OSError("The disk is full.")

    monkeypatch.setattr(history, "record", fail)
    with pytest.raises(OSError, match="full"):
        alias_services.set_alias(actor, Version.objects.get(number=1), "champion")
    with pytest.raises(OSError, match="full"):
        tokens.create_project_token(actor, name="unrecorded")

    assert not Alias.objects.exists()
    assert not actor.project.tokens.filter(name="unrecorded").exists()


def test_the_database_itself_refuses_to_change_an_entry(api, requester):
    before = list(Change.objects.order_by("pk").values())
    third = {
        "sqlite": "INSERT OR REPLACE INTO projects_change SELECT * FROM projects_change",
        "postgresql": "SET CONSTRAINTS ALL IMMEDIATE; TRUNCATE projects_change",
    }
    for statement in (
        "UPDATE projects_change SET author = 'nobody'",
        "DELETE FROM projects_change WHERE project_id IS NOT NULL",
        "DELETE FROM projects_change WHERE project_id IS NULL",
        third[connection.vendor],
    ):
        with pytest.raises(IntegrityError, match="cannot be changed"), transaction.atomic():
            connection.cursor().execute(statement)

    assert list(Change.objects.order_by("pk").values()) == before


def test_entries_outlive_their_author_and_a_new_model_of_the_name_starts_afresh(api, actor, three, requester):
    set_alias(requester, 1)
    requester.user.delete()
    api.delete("registered-models/delete", name="m")
    purge(actor, Model.objects.get())
    api.post("registered-models/create", name="m")

    kept = Change.objects.get(action=Action.ALIAS_SET)
    assert (kept.author, kept.subject, kept.version, kept.details["digest"]) == (
        "requester",
        "m",
        1,
        three[0]["digest"],
    )
    assert told(entries(api)) == ["model.created"]


def test_members_and_tokens_are_recorded_and_no_secret_is(api, actor):
    user = User.objects.create_user("colleague")
    for role in (Role.GUEST, Role.GUEST, Role.DEVELOPER):
        members.set_member(actor, user, role)
    token, _ = tokens.create_project_token(actor, name="ci")
    own, _ = tokens.create_personal_token(user, name="laptop")
    for _ in range(2):
        members.remove_member(actor, user)
        tokens.revoke_project_token(actor, token)
        tokens.revoke_personal_token(user, own)

    assert [(e["action"], e["subject"], e["details"]) for e in api.get("history/search")["entries"][-2::-1]] == [
        ("member.added", "colleague", {"role": "guest"}),
        ("member.changed", "colleague", {"role": "developer", "previous": "guest"}),
        ("token.created", "ci", {"role": "developer", "scope": "api"}),
        ("member.removed", "colleague", {"previous": "developer"}),
        ("token.revoked", "ci", {}),
    ]
    personal = Change.objects.filter(project=None).order_by("pk").values_list("action", "author", "key")
    assert list(personal) == [("token.created", "colleague", "laptop"), ("token.revoked", "colleague", "laptop")]


def test_pages_of_entries_neither_repeat_nor_skip_while_more_arrive(api, three):
    first = api.get("registered-models/history", name="m", max_results=2)
    set_alias(api, 1)
    rest = api.get("registered-models/history", name="m", max_results=2, page_token=first["next_page_token"])

    assert told(first["entries"] + rest["entries"]) == [*(f"version.created {n}" for n in (3, 2, 1)), "model.created"]
    assert "next_page_token" not in rest


def test_it_says_what_each_alias_and_stage_loaded_at_any_moment(api, actor, three, clock):
    clock("2026-03-01T10:00Z")
    set_alias(api, 1)
    set_stage(api, 1, "Production")
    set_stage(api, 3, "Production")
    clock("2026-03-03T23:59:59.999Z")
    set_alias(api, 2)
    api.delete("model-versions/delete", name="m", version=3)
    purge(actor, Version.objects.get(number=3))
    clock("2026-03-04T00:00Z")
    api.delete("registered-models/alias", name="m", alias="champion")
    clock("2026-03-05T12:00Z")
    trash.move_to_trash(actor, Model.objects.get())
    clock("2026-03-06T12:00Z")
    trash.restore(actor, Model.objects.get())

    def loaded(at):
        state = api.get("registered-models/as-of", name="m", at=at)
        return [int(each["version"]) for each in state.get("aliases", []) + state.get("stages", [])]

    assert [loaded(f"2026-03-0{day}") for day in range(1, 7)] == [[1, 3], [1, 3], [2, 1], [1], [], [1]]
    assert [loaded(at) for at in ("2026-03-01T11:59+02:00", " 2026-03-01 10:00 ", 1772359200000)] == [
        [],
        [1, 3],
        [1, 3],
    ]
    assert api.get("registered-models/as-of", name="m", at="2026-03-02", alias="champion")["aliases"] == [
        {
            "alias": "champion",
            "version": "1",
            "digest": three[0]["digest"],
            "since_timestamp": 1772359200000,
            "author": "test (token)",
        }
    ]
    for at in ("yesterday", "03/01/2026", "20260301", "1772359200", "2026-02-30"):
        assert_invalid(api.call("GET", "registered-models/as-of", name="m", at=at), "Give a day")
    assert [model_history.parse_moment(at) < 0 for at in ("0001-01-01T00:00+23:00", "9999-12-31")] == [True, False]


def test_a_rollback_goes_to_the_last_other_holder_and_is_safe_to_repeat_with_its_version(api, three):
    set_alias(api, 1)
    assert_invalid(api.call("POST", ROLL_BACK, name="m", alias="champion"), "no other version")
    set_alias(api, 3)

    assert api.post(ROLL_BACK, name="m", alias="champion", version=1)["model_version"]["aliases"] == ["champion"]
    assert_conflict(api.call("POST", ROLL_BACK, name="m", alias="champion", version=1), "back to version 3, not 1")
    assert (aliases(api), entries(api)[-1]["details"]["rollback"]) == ({"champion": 1}, True)

    api.delete("registered-models/alias", name="m", alias="champion")
    api.post(ROLL_BACK, name="m", alias="champion")
    assert aliases(api) == {"champion": 1}
    api.delete("model-versions/delete", name="m", version=3)
    assert_invalid(api.call("POST", ROLL_BACK, name="m", alias="champion"), "Version 3, which had it before, is in")


def test_the_rollback_of_a_protected_alias_is_a_request(api, three, reviewer):
    for version in (1, 2):
        set_alias(api, version)
        set_alias(api, version, "Champion")
    protect(api, alias="champion")

    made = api.post(ROLL_BACK, name="m", alias="champion")["release_request"]

    assert_denied(api.call("POST", ROLL_BACK, name="m", alias="Champion"), "could be mistaken")
    assert aliases(api) == {"champion": 2, "Champion": 2}
    reviewer.post("release-requests/approve", request_id=made["request_id"])
    assert aliases(api)["champion"] == 1
