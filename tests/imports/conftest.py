from types import SimpleNamespace

import pytest

from tests.support.mlruns import Mlruns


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
