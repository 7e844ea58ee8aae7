"""Run by MLflow 3: a session of three turns with a tool and an image, and a scorer that fails them all."""

import base64
import io

import mlflow
from mlflow.entities import AssessmentSource
from PIL import Image

picture = io.BytesIO()
Image.linear_gradient("L").resize((120, 80)).save(picture, "PNG")
LABEL = {"url": f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"}
ELSEWHERE = {"url": "https://images.example/cork.png"}
CALL = {"id": "call_1", "type": "function", "function": {"name": "cellar", "arguments": '{"grape": "Riesling"}'}}
QUESTIONS = {
    "What is this?": ([{"type": "image_url", "image_url": each} for each in (LABEL, ELSEWHERE)], "A <b>Riesling</b>."),
    "Do we have any?": ([], "Two bottles."),
    "With fish?": ([], "Yes, with trout."),
}


@mlflow.trace(span_type="CHAT_MODEL")
def chat(messages, answer):
    mlflow.update_current_trace(metadata={"mlflow.trace.session": "dinner/1"})
    return {"object": "chat.completion", "choices": [{"message": {"role": "assistant", "content": answer}}]}


mlflow.set_experiment("sommelier")
history = [{"role": "system", "content": "You know wine."}]
for question, (images, answer) in QUESTIONS.items():
    history.append({"role": "user", "content": [{"type": "text", "text": question}, *images]})
    if "have" in question:
        history.append({"role": "assistant", "content": None, "tool_calls": [CALL]})
        history.append({"role": "tool", "tool_call_id": "call_1", "content": "2 in rack 7"})
    history.append(chat(history, answer)["choices"][0]["message"])
    mlflow.flush_trace_async_logging()
    judge = AssessmentSource("LLM_JUDGE", "strict")
    mlflow.log_feedback(trace_id=mlflow.get_last_active_trace_id(), name="helpful", value="no", source=judge)
