"""Run by MLflow 3: evaluates two versions of a prompt on the same questions.

As with autologging, each trace begins with the call of the model, so its inputs hold the prompt.
"""

import mlflow
from mlflow.entities import Feedback
from mlflow.genai import scorer

ATLAS = {"France": "Paris", "Peru": "Lima", "Australia": "Canberra", "Kenya": "Nairobi", "Chad": "N'Djamena"}
MISTAKES = {1: {"Australia": "Sydney"}, 2: {"Peru": "Cusco", "Kenya": "Mombasa"}}


def predictor(version):
    @mlflow.trace(span_type="CHAT_MODEL")
    def chat(messages):
        mlflow.genai.load_prompt(f"prompts:/capital/{version}")
        country = next(name for name in ATLAS if name in messages[-1]["content"])
        usage = {"input_tokens": 10 * version + len(country), "output_tokens": 8}
        # MLflow first tries the function with tracing off.
        if span := mlflow.get_current_active_span():
            span.set_attribute("mlflow.llm.model", "gpt-4o-mini")
            span.set_attribute("mlflow.chat.tokenUsage", usage | {"total_tokens": sum(usage.values())})
        return f"The capital of {country} is {(ATLAS | MISTAKES[version])[country]}."

    def predict(country):
        prompt = mlflow.genai.load_prompt(f"prompts:/capital/{version}")
        return chat([{"role": "user", "content": prompt.format(country=country)}])

    return predict


@scorer
def correct(outputs, expectations):
    return Feedback(value=expectations["capital"] in outputs, rationale=f"The atlas has {expectations['capital']}.")


@scorer
def length(outputs):
    return len(outputs)


mlflow.set_experiment("capitals")
data = [{"inputs": {"country": country}, "expectations": {"capital": city}} for country, city in ATLAS.items()]
for template in ("What is the capital of {{country}}?", "Be brief. Name the seat of government of {{country}}."):
    version = mlflow.genai.register_prompt("capital", template).version
    with mlflow.start_run(run_name=f"prompt {version}") as run:
        mlflow.genai.evaluate(data=data, predict_fn=predictor(version), scorers=[correct, length])
mlflow.genai.set_prompt_alias("capital", "production", 1)
failures = mlflow.search_traces(run_id=run.info.run_id, filter_string="feedback.correct = 'false'", return_type="list")
assert len(failures) == 2, failures
