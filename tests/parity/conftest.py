import pytest

from tests.support.stock import StockServer


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    with StockServer(tmp_path_factory.mktemp("stock")) as server:
        yield server.api()
