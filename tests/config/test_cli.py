import re

import pytest
from django.conf import settings

from config import cli

pytestmark = pytest.mark.once


def test_the_help_and_the_version_are_shortlists_and_not_djangos(make_instance):
    instance = make_instance(empty=True, SHORTLIST_DB_URL="x")

    overview, version = instance.run("--help"), instance.run("--version")

    listed = set(re.findall(r"^  (\w+) +\S", overview.stdout, re.MULTILINE))
    assert {"serve", "create_token", "backup", *cli.DJANGO_COMMANDS} <= listed
    assert not listed & {"runserver", "flush", "axes_reset"}
    assert version.stdout == f"{settings.RELEASE}\n"
    assert "SHORTLIST_DB_URL is not a setting" in version.stderr
    assert not instance.data_dir.exists()
