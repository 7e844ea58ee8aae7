import re
import traceback
from types import SimpleNamespace

import pytest
from django.db import connection

from tests.support.mlruns import Mlruns

WRITE = re.compile(r'\s*(?:INSERT(?: OR \w+)? INTO|UPDATE|DELETE FROM) "?(\w+)')


@pytest.fixture(autouse=True)
def direct_writes():
    """Fails any test in which the importer writes to another app's table with no service in between."""
    found = []

    def watch(execute, sql, *arguments):
        if (write := WRITE.match(sql)) and not write[1].startswith("operations_origin"):
            modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
            writer = next((name for name in modules if ".services." in name or name.startswith("imports.")), "")
            if writer.startswith("imports."):
                found.append((writer, write[1]))
        return execute(sql, *arguments)

    with connection.execute_wrapper(watch):
        yield found
    assert not found


@pytest.fixture
def source(tmp_path):
    """An mlruns folder with one experiment, one run, and a model with one version."""
    mlruns = Mlruns(tmp_path / "source" / "mlruns")
    experiment = mlruns.experiment(7, "vision")
    contents = {
        "params/lr": "0.1",
        "tags/team": "red",
        "metrics/loss": "10 0.5 0\n11 0.4 1\n",
        "artifacts/model/w": "1",
    }
    run = mlruns.run(experiment, contents, run_name="first")
    model = mlruns.model("net", {"aliases/champion": "1"})
    version = mlruns.version(model, 1, run)
    return SimpleNamespace(
        mlruns=mlruns, path=mlruns.path, experiment=experiment, run=run, model=model, version=version
    )
