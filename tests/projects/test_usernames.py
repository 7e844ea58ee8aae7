import pytest
from django.core.management import CommandError, call_command

from projects.models import Role, User
from projects.selectors import actor_for_user
from projects.services import invitations
from projects.usernames import find_look_alike
from tests.support.pages import PASSWORD, client_of, submit
from web.admin import admin_url

GREEK_BOB = "b\N{GREEK SMALL LETTER OMICRON}b"


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("bob", GREEK_BOB),
        ("bob", "BOB"),
        ("bob", "b0b"),
        ("bob", "\N{CYRILLIC CAPITAL LETTER VE}\N{CYRILLIC CAPITAL LETTER O}B"),
        ("bob", "bob\N{HANGUL FILLER}"),
        ("bob", "\N{FULLWIDTH LATIN SMALL LETTER B}ob"),
        ("alice", "aIice"),
        ("ian", "Ian"),
        ("Marie", "rnarie"),
        ("josé", "JOS\N{CYRILLIC CAPITAL LETTER IE}\N{COMBINING ACUTE ACCENT}"),
    ],
)
def test_look_alikes_are_found_either_way_round(name, other):
    assert (find_look_alike(name, ["x", other]), find_look_alike(other, [name])) == (other, name)


def test_names_that_look_different_are_free():
    names = [
        "bob",
        "bob2",
        "rob",
        "jose",
        "josé",
        "ali",
        "all",
        "user1",
        "user2",
        "дима",
        "даша",
        "李明",
        "李朋",
        "محمد",
    ]
    assert [name for name in names if find_look_alike(name, set(names) - {name})] == []


def test_no_way_of_making_or_renaming_an_account_takes_a_look_alike(project, client):
    root, ada = User.objects.create_superuser("bob"), User.objects.create_user("ada")
    secret = invitations.create_invitation(actor_for_user(root, project), name="new", role=Role.DEVELOPER)[1]
    fields = {"username": GREEK_BOB, "password1": PASSWORD, "password2": PASSWORD}

    assert "could be taken for bob" in submit(client, f"/users/invitation?secret={secret}", **fields)
    for url in (admin_url(User, "add"), admin_url(User, "change", ada.pk)):
        assert "could be taken for bob" in submit(client_of(root), url, **fields)
    for name in (GREEK_BOB, "BOB"):
        with pytest.raises(CommandError, match="could be taken for bob"):
            call_command("createsuperuser", interactive=False, username=name, email="a@example.com")
    assert {user.username for user in User.objects.all()} == {"ada", "bob"}


def test_older_look_alikes_can_still_be_edited_and_a_name_can_change_its_own_case(db):
    twin, _, ada = User.objects.bulk_create([User(username=name) for name in ("bob", GREEK_BOB, "ada")])
    twin.first_name, ada.username = "Bob", "Ada"
    twin.save()
    ada.save()
    assert User.objects.filter(first_name="Bob").exists()
    assert User.objects.filter(username="Ada").exists()
