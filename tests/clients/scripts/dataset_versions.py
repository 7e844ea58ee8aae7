"""Run by MLflow 3: evaluates a dataset as it changes. It prints each run's id, and the questions that it was asked."""

import json

import mlflow
from mlflow.genai import datasets, scorer


@scorer
def echoes(inputs, outputs):
    return outputs == inputs["question"]


def evaluate(data):
    asked = set()

    def answer(question):
        asked.add(question)
        return question

    result = mlflow.genai.evaluate(data=data, predict_fn=answer, scorers=[echoes], model_id=model.model_id)
    ran_on[result.run_id] = sorted(asked)


def add_elsewhere(question):
    datasets.get_dataset(name="questions").merge_records([{"inputs": {"question": question}}])


ran_on, model = {}, mlflow.create_external_model(name="bot")
dataset = datasets.create_dataset("questions").merge_records([{"inputs": {"question": each}} for each in "abc"])
evaluate(dataset)
dataset.delete_records([dataset.to_df().dataset_record_id[0]])
evaluate(dataset)
add_elsewhere("d")
evaluate(dataset.to_df())
not_yet_loaded = datasets.get_dataset(name="questions")
add_elsewhere("e")
evaluate(not_yet_loaded)
datasets.delete_dataset(dataset_id=dataset.dataset_id)
many = datasets.create_dataset("many").merge_records([{"inputs": {"n": n}} for n in range(2001)])
assert [each["n"] for each in many.to_df().inputs] == list(range(2001))
print(json.dumps({"dataset": dataset.dataset_id, "model": model.model_id, "ran_on": ran_on}))
