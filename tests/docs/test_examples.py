"""Follows the README and the manual as a newcomer would, by running their own text. Only addresses are replaced."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import requests

from tests.support.api import as_dict
from tests.support.docs import examples
from tests.support.instance import LiveProject
from tests.support.processes import ROOT, clean_environment, client_program, free_port, kill_group, wait_until
from tests.support.wandb_client import run_client
from tests.support.webhooks import LOOPBACK, Receiver

PAGES = ("getting-started", "client", "webhooks", "registry", "prompts", "traces", "costs", "evaluation", "datasets")


@contextmanager
def running(script, log, **options):
    with log.open("w") as output:
        process = subprocess.Popen(
            ["bash", "-ec", script], stdout=output, stderr=output, start_new_session=True, **options
        )

    def has_printed(words):
        assert process.poll() is None, log.read_text()
        return words in log.read_text()

    try:
        yield lambda words: wait_until(lambda: has_printed(words), words)
    finally:
        kill_group(process)


class Terminal:
    """The second terminal of the README: in a clone, with the variables, and with MLflow 3 on the PATH."""

    def __init__(self, live, folder):
        self.live, self.folder = live, folder
        for name in ("examples", "README.md"):
            (folder / name).symlink_to(ROOT / name)
        self.environment = clean_environment(**live.environment, MLFLOW_HTTP_REQUEST_MAX_RETRIES=0)
        self.environment["PATH"] = f"{client_program('mlflow3', 'python').parent}:{self.environment['PATH']}"

    def run(self, script):
        """`make clients` has made the environment already."""
        script = re.sub(r"^(python3 -m venv|pip install) .*", "", script, flags=re.MULTILINE)
        result = subprocess.run(
            ["bash", "-ec", script], env=self.environment, cwd=self.folder, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout


@pytest.fixture(scope="module")
def terminal(make_module_instance, tmp_path_factory):
    instance = make_module_instance(empty=True, **LOOPBACK)
    # The variables keep make from installing anything, and move the server to a free port.
    environment = instance.environment | {"PORT": str(instance.port), "BIN": sys.prefix + "/bin"}
    command = examples("sh", "README.md")[0].splitlines()[0].replace("make", "make -e -o .venv/server-installed")
    with running(command, instance.folder / "serve.log", env=environment, cwd=ROOT) as wait_for:
        wait_for("initial_credentials\n")
        shown = subprocess.getoutput(re.search(r"^    (cat .*)", instance.log, re.MULTILINE)[1])
        exports = dict(re.findall(r"^export (\w+)=(.*)", shown, re.MULTILINE))
        live = LiveProject(instance, 1, "default", exports["MLFLOW_TRACKING_TOKEN"])
        assert exports == live.environment
        yield Terminal(live, tmp_path_factory.mktemp("clone"))


@pytest.mark.once
def test_the_readme_logs_a_run_whose_files_curl_reaches(terminal):
    printed = terminal.run(examples("sh", "README.md", "Log a run")[0])

    api = terminal.live.api()
    experiment = api.get("experiments/get-by-name", experiment_name="diabetes")["experiment"]
    [run] = api.post("runs/search", experiment_ids=[experiment["experiment_id"]])["runs"]
    assert run["info"]["status"] == "FINISHED"
    assert as_dict(run["data"]["params"]) == {"alpha": "0.01", "l1_ratio": "0.9"}
    assert float(printed.split()[-1]) == pytest.approx(as_dict(run["data"]["metrics"])["r2"], abs=1e-4)
    assert requests.get(re.search(r"View run .* at: (\S+)", printed)[1], timeout=30).ok
    assert sorted(path.name for path in terminal.folder.iterdir()) == ["README.md", "examples"]

    assert terminal.run(*examples("sh", "client.md", "Files")).endswith((ROOT / "README.md").read_text())
    assert '"name":"my_cool_experiment"' in terminal.run(*examples("sh", "client.md", "With curl"))


@pytest.fixture(scope="module")
def followed(terminal):
    """Runs the sweep, and then each page's first Python example. They share a process, as MLflow starts slowly."""
    terminal.run(examples("sh", "getting-started.md")[0])
    instance = terminal.live.instance
    token = instance.run("create_token", "--project", "1", "--role", "maintainer").stdout.strip()
    promote, search, hook, *others = (examples("python", f"{page}.md")[0] for page in PAGES)
    assert "https://deploy.example.com" in hook

    with Receiver() as receiver:
        hook = hook.replace("https://deploy.example.com", receiver.url)
        script = "\n".join([promote, search, hook, "run_id = best", *others, "print(runs.run_id[0])"])
        printed = LiveProject(instance, 1, "default", token).run_python(
            "-c", script, cwd=instance.folder, WEBHOOK_SECRET="swordfish"
        )
        yield SimpleNamespace(found=printed.split()[-1], receiver=receiver)


@pytest.mark.once
def test_the_winner_of_the_sweep_is_promoted_and_served(terminal, followed, tmp_path):
    port = str(free_port())
    _, serve, ask = (script.replace("5001", port) for script in examples("sh", "getting-started.md"))

    champion = terminal.live.api().get("registered-models/alias", name="wine", alias="champion")["model_version"]
    assert (champion["run_id"], champion["locked"]) == (followed.found, True)
    with running(serve, tmp_path / "log", env=terminal.environment, cwd=tmp_path) as wait_for:
        wait_for("Uvicorn running")
        assert json.loads(terminal.run(ask)) == json.loads(*examples("json", "getting-started.md"))


@pytest.mark.once
def test_the_webhook_hears_of_the_alias_and_its_signature_is_checked(followed):
    _, moved = followed.receiver.wait_for(2, "/shortlist")
    exec(examples("python", "webhooks.md")[1], defined := {})

    assert moved.json["data"] == {"name": "ranker", "alias": "champion", "version": "1"}
    assert defined["is_genuine"](moved.headers, moved.body, "swordfish")
    assert not defined["is_genuine"](moved.headers, moved.body, "another")


@pytest.mark.once
def test_the_prompt_the_trace_and_both_evaluations_are_stored(terminal, followed):
    api = terminal.live.api()
    experiment = api.get("experiments/get-by-name", experiment_name="assistant")["experiment"]["experiment_id"]

    assert api.get("registered-models/alias", name="reply", alias="production")["model_version"]["version"] == "1"
    assert len(api.get("traces", experiment_ids=experiment, filter="feedback.correct = 'true'")["traces"]) == 3
    priced = api.get("traces", experiment_ids=experiment, filter="metadata.`mlflow.trace.cost` LIKE '%0.00021}'")
    assert len(priced["traces"]) == 1


@pytest.mark.once
def test_the_dataset_is_evaluated(terminal, followed):
    api = terminal.live.api()
    experiment = api.get("experiments/get-by-name", experiment_name="arithmetic")["experiment"]["experiment_id"]
    [run] = api.post("runs/search", experiment_ids=[experiment], filter="datasets.name = 'sums'")["runs"]

    assert as_dict(run["data"]["metrics"]) == {"is_right/mean": 1}


def test_the_shell_examples_print_what_they_promise(api, project, capsys):
    api.new_run(api.new_experiment("diabetes"), params={"l1_ratio": "0.9", "alpha": "0.01"})

    for example in examples("python", "architecture.md", "In the shell"):
        exec(example.replace("get_project(1)", f"get_project({project.pk})"), {})

    assert capsys.readouterr().out == "{'alpha': '0.01', 'l1_ratio': '0.9'}\n2\n"
    assert project.candidates.get(iid=2).experiment.name == "[model]model_1"


@pytest.mark.once
def test_the_examples_for_wandb_log_a_run_and_link_a_model(live, tmp_path):
    (tmp_path / "README.md").write_text("weights")

    printed = run_client(live, "wandb", tmp_path, "-c", "\n".join(examples("python", "from-wandb.md")))

    assert "{'lr': 0.01} 0.95" in printed
    assert live.api().get("registered-models/alias", name="classifier", alias="champion")["model_version"]["locked"]
