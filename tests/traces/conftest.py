import pytest

from tests.support import traces


@pytest.fixture
def api3(api):
    return traces.version_3(api)


@pytest.fixture
def trace_id():
    return traces.new_id()
