import pytest

from tests.support.api import as_dict
from tests.support.processes import ROOT


@pytest.mark.once
def test_the_example_logs_a_run_and_loads_its_model_back(live, tmp_path):
    printed = live.run_python(ROOT / "examples/train.py", 0.02, 0.5, cwd=tmp_path)

    api = live.api()
    experiment = api.get("experiments/get-by-name", experiment_name="diabetes")["experiment"]
    [run] = api.post("runs/search", experiment_ids=[experiment["experiment_id"]])["runs"]
    assert run["info"]["status"] == "FINISHED"
    assert as_dict(run["data"]["params"]) == {"alpha": "0.02", "l1_ratio": "0.5"}
    metrics = as_dict(run["data"]["metrics"])
    assert set(metrics) == {"rmse", "mae", "r2"}
    assert float(printed.split()[-1]) == pytest.approx(metrics["r2"], abs=1e-4)
    assert list(tmp_path.iterdir()) == []
