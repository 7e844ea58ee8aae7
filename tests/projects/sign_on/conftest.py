import pytest

from projects.models import User
from tests.support.pages import PASSWORD
from tests.support.provider import Provider


@pytest.fixture
def provider(project, settings):
    """A provider that this process signs in through, and whose people at example.com may have accounts."""
    settings.PUBLIC_URL = "http://localhost"
    started = Provider("http://localhost/users/sign_on/callback")
    for name, value in started.settings.items():
        setattr(settings, name, value)
    settings.OIDC_NAME, settings.OIDC_ALLOW = "Acme", ["invited", "domain:example.com"]
    yield started
    started.stop()


@pytest.fixture
def root(db):
    return User.objects.create_superuser("root", password=PASSWORD)
