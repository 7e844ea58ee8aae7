"""Whatever is registered, the real client loads it, with the very code that its page shows."""

import html
import json
import re

import pytest

from protocol.paths import why_not_fetchable
from tests.support.processes import ROOT

pytestmark = pytest.mark.once

SNIPPETS = """
import json
from django.test import Client
from projects.models import User
from registry.models import Version
client = Client(headers={{"Host": "127.0.0.1:{port}"}})
client.force_login(User.objects.get(username="admin"), "django.contrib.auth.backends.ModelBackend")
versions = Version.objects.filter(project={project})
rows = {{str(row): row for version in versions for row in (version, version.model)}}
print(json.dumps({{name: client.get(row.get_absolute_url()).text for name, row in rows.items()}}))
"""
RUN_EACH = """
import json, os
results = {}
for name, code in json.load(open("snippets.json")).items():
    exec(code, made := {})
    if "model" in made:
        results[name] = made["model"].predict([21])
    elif "path" in made:
        results[name] = "weights.txt" in os.listdir(made["path"])
    else:
        results[name] = made["prompt"].name
print(json.dumps(results))
"""
FETCH_EACH = """
import json, os, sys, mlflow
def arrives(number, name):
    try:
        folder = mlflow.artifacts.download_artifacts(f"mlflow-artifacts:/candidate:1/{number}")
        return os.path.isfile(os.path.join(folder, name))
    except mlflow.MlflowException:
        return False
print(json.dumps([name for number, name in enumerate(sys.argv[1:]) if not arrives(number, name)]))
"""
NAMES = [
    *("a#b", "a?b", " a", "d/ a", "a%20b", "a%e9", "A:b", "file:x", "a;", "d;/a"),
    *("a b ", "50%.txt", "a:b", "1:A", "a;b", "d /a", "é [1] {a} &+=@'\"<>|*~"),
]


def test_every_load_it_snippet_runs(live, tmp_path):
    live.run_python(ROOT / "tests/clients/scripts/shapes.py", cwd=tmp_path)
    pages = json.loads(live.instance.shell(SNIPPETS.format(port=live.instance.port, project=live.id)))
    code = re.compile(r"Load it</h2>.*?<code>(.*?)</code>", re.DOTALL)
    snippets = {name: html.unescape(code.search(page)[1]) for name, page in pages.items()}
    (tmp_path / "snippets.json").write_text(json.dumps(snippets))

    results = json.loads(live.run_python("-c", RUN_EACH, cwd=tmp_path).splitlines()[-1])

    expected = {name: [42] for name in ("both", "subfolder", "what?", "it's a@b")} | {"plain": True}
    expected |= {name: name for name in ("plain-text", "jinja", "chat", "parts", "other-engine")}
    assert results == expected | {f"{name} version 1": each for name, each in expected.items()} | {
        "both version 2": True
    }
    assert "models:/both@champion" in snippets["both"]


@pytest.mark.parametrize("client", ["mlflow2", "mlflow3"])
def test_the_names_that_are_refused_are_those_that_the_client_cannot_fetch(live, tmp_path, client):
    api = live.api()
    api.new_run()
    for number, name in enumerate(NAMES):
        api.upload(f"candidate:1/{number}/{name}", b"x")

    lost = json.loads(live.run_python("-c", FETCH_EACH, *NAMES, client=client, cwd=tmp_path).splitlines()[-1])

    assert lost == list(filter(why_not_fetchable, NAMES)) == NAMES[:10]
