"""Registers models and prompts of every shape that "Load it" has to fit."""

from pathlib import Path
from unittest import mock

import mlflow
from mlflow.exceptions import MlflowException

client = mlflow.MlflowClient()


class Double(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        return [2 * each for each in model_input]


def log_model(name):
    return mlflow.pyfunc.log_model(name=name, python_model=Double(), pip_requirements=[])


def register(name, source):
    client.create_registered_model(name)
    return client.create_model_version(name, source)


def refusal(call, *arguments):
    try:
        call(*arguments)
    except MlflowException as error:
        return str(error)
    return ""


def files(uri):
    folder = Path(mlflow.artifacts.download_artifacts(uri))
    found = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return {name: content for name, content in found.items() if name != "registered_model_meta"}


with mlflow.start_run() as run:
    runs = f"runs:/{run.info.run_id}"
    logged = log_model("model")
    mlflow.log_text("card", "model/card.md")
    mlflow.log_text("weights", "plain/weights.txt")
    mlflow.log_artifacts(mlflow.artifacts.download_artifacts(logged.model_uri), "export/net")

    def cut(self, model_id, local_dir):
        self.log_model_artifact(model_id, f"{local_dir}/MLmodel")
        raise MlflowException("The connection broke.")

    with mock.patch.object(mlflow.MlflowClient, "log_model_artifacts", cut):
        assert refusal(log_model, "cut")
    assert "is FAILED" in refusal(mlflow.register_model, f"{runs}/cut", "cut")

register("both", f"{runs}/model")
assert {"card.md", "MLmodel"} < files("models:/both/1").keys()
assert files("models:/both/1") == files(f"{runs}/model")
register("plain", f"{runs}/plain")
register("subfolder", f"{runs}/export")
register("what?", logged.model_uri)
register("it's a@b", logged.model_uri)
client.set_registered_model_alias("both", "champion", "1")
client.set_registered_model_alias("both", "challenger", client.create_model_version("both", f"{runs}/plain").version)

PROMPTS = {
    "plain-text": "{{ user.name }} of {{class}} asks {{ question }}",
    "jinja": "{% for d in docs %}{{ d.title }}{% endfor %}{% if n > 3 and n < most %}{{ user.home.city }}{% endif %}"
    "{% for k, v in facts.items() %}{{ k }}{% endfor %}{{ score | round(2) }}{{ text[:size].strip() }}{{ rank + 1 }}",
    "chat": [{"role": "system", "content": "{% if brief %}Be brief.{% endif %}"}, {"role": "user", "content": "{{q}}"}],
    "parts": [{"role": "user", "content": [{"type": "text", "text": "{{q}}"}]}],
    "other-engine": "{% generation %}{{ q }}",
}
for name, template in PROMPTS.items():
    mlflow.genai.register_prompt(name, template)
assert "no content" in refusal(mlflow.genai.register_prompt, "chat", [{"role": "user"}])
assert "blank" in refusal(mlflow.genai.register_prompt, "jinja", " ")
