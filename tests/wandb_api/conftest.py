import pytest

from projects.models import Role
from tests.support.pages import signed_in
from tests.support.wandb import Wandb


@pytest.fixture
def wandb(api):
    return Wandb(api)


@pytest.fixture
def candidate(wandb):
    return wandb.init()


@pytest.fixture
def client(project):
    return signed_in(project, Role.DEVELOPER)
