import pytest

from projects.models import User
from projects.services import groups


@pytest.fixture
def root(project):
    return User.objects.create_superuser("root")


@pytest.fixture
def research(root):
    return groups.create_group(root, "research")
