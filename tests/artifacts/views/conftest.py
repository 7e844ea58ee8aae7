import pytest

from projects.models import Role
from tests.support.pages import signed_in


@pytest.fixture
def developer(project):
    return signed_in(project, Role.DEVELOPER)
