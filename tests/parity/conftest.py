import pytest

from tests.support.migrated import migrated_database
from tests.support.stock import StockServer


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    with StockServer(tmp_path_factory.mktemp("stock")) as server:
        yield server.api()


@pytest.fixture(scope="module")
def on_postgresql(make_module_instance, postgresql):
    return make_module_instance(SHORTLIST_DATABASE_URL=migrated_database(postgresql)).start()
