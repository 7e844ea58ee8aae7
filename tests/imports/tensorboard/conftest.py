import pytest

from tests.support.event_logs import import_logs


@pytest.fixture
def logs(tmp_path):
    return tmp_path / "source" / "logs"


@pytest.fixture
def run(project, logs):
    """Imports the logs, and expects just these problems."""
    return lambda *problems: import_logs(project, logs).assert_problems(*problems)
