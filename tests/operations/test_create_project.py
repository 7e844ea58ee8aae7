import pytest
from django.core.management.base import CommandError

from projects.models import Project, User
from tests.support.commands import command


def test_the_owner_is_found_as_typed_unless_that_is_ambiguous(db):
    ada = User.objects.create_user("Ada")
    command("create_project", "team/vision", "--owner", " ada ")
    assert Project.objects.get().members.get().user == ada

    User.objects.bulk_create([User(username="ADA")])  # As release 0.1.0 allowed.
    with pytest.raises(CommandError, match="ADA and Ada differ only in letter case"):
        command("create_project", "team/other", "--owner", "ada")
    command("create_project", "team/other", "--owner", " Ada ")
    assert Project.objects.get(path="team/other").members.get().user == ada
