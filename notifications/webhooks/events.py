"""MLflow's events, the body that announces one, and its signature."""

import base64
import hmac
import json
from collections.abc import Iterable, Mapping

from django.utils import timezone

from protocol.errors import InvalidParameter, shorten

_VERSION_TAG = ("name", "version", "key", "value")

FIELDS = {
    "registered_model.created": ("name", "tags", "description"),
    "model_version.created": ("name", "version", "source", "run_id", "tags", "description"),
    "model_version_tag.set": _VERSION_TAG,
    "model_version_tag.deleted": _VERSION_TAG[:-1],
    "model_version_alias.created": ("name", "alias", "version"),
    "model_version_alias.deleted": ("name", "alias"),
    "prompt.created": ("name", "tags", "description"),
    "prompt_version.created": ("name", "version", "template", "tags", "description"),
    "prompt_tag.set": ("name", "key", "value"),
    "prompt_tag.deleted": ("name", "key"),
    "prompt_version_tag.set": _VERSION_TAG,
    "prompt_version_tag.deleted": _VERSION_TAG[:-1],
    "prompt_alias.created": ("name", "alias", "version"),
    "prompt_alias.deleted": ("name", "alias"),
}
"""Each event, with what its `data` holds."""
# Shortlist's own, and sent only where they apply.
_EXTRA_FIELDS = ("emergency_rollback",)

_EXAMPLES = {
    "version": "1",
    "source": "models:/m-0123456789abcdef0123456789abcdef",
    "run_id": "0123456789abcdef0123456789abcdef",
    "template": "Answer {{question}}.",
    "tags": {"example_key": "example_value"},
    "description": "Sent to test the webhook.",
}


def validate(events: Iterable[str]) -> list[str]:
    """Return the events without repeats. Refuse an unknown one, or none at all."""
    checked = list(dict.fromkeys(events))
    if not checked:
        raise InvalidParameter("A webhook needs at least one event.")
    for event in checked:
        if event.startswith("budget_policy."):
            raise InvalidParameter(f"Shortlist does not serve the AI gateway, so it has no event {shorten(event)}.")
        if event not in FIELDS:
            raise InvalidParameter(f"There is no event '{shorten(event)}'. The events are {', '.join(FIELDS)}.")
    return checked


def build_body(event: str, facts: Mapping[str, object]) -> str:
    """Return the JSON that announces the event, with those of the facts that it holds."""
    data = {field: facts[field] for field in FIELDS[event]}
    data |= {field: facts[field] for field in _EXTRA_FIELDS if field in facts}
    return build_envelope(event, data)


def build_envelope(event: str, data: Mapping[str, object]) -> str:
    """Return the JSON in which MLflow sends any event."""
    entity, action = event.split(".")
    return json.dumps({"entity": entity, "action": action, "timestamp": timezone.now().isoformat(), "data": data})


def subject_of(body: str) -> str:
    """Return what a body is about, such as `wine version 3, @champion`."""
    data = json.loads(body)["data"]
    forms = {"name": "{}", "version": " version {}", "alias": ", @{}", "key": ", tag {}"}
    return "".join(form.format(data[field]) for field, form in forms.items() if field in data)


def target_of(body: str) -> tuple[str, ...] | None:
    """Return the alias or tag whose state a body gives, starting with its entity and its model's name."""
    event = json.loads(body)
    entity, data = event["entity"], event["data"]
    if "alias" in data:
        return entity, data["name"], data["alias"]
    return (entity, data["name"], data.get("version", ""), data["key"]) if "key" in data else None


def build_example_body(event: str) -> str:
    """Return the body of a test, with MLflow's example names, by which receivers tell it from a change."""
    name = "example_prompt" if event.startswith("prompt") else "example_model"
    return build_body(event, {field: f"example_{field}" for field in FIELDS[event]} | _EXAMPLES | {"name": name})


def build_headers(delivery_id: str, body: str, secret: str) -> dict[str, str]:
    """Return the headers of one attempt. Its time is signed too, so that a receiver can refuse a replay."""
    now = str(int(timezone.now().timestamp()))
    headers = {"Content-Type": "application/json", "X-MLflow-Delivery-Id": delivery_id, "X-MLflow-Timestamp": now}
    if secret:
        digest = hmac.digest(secret.encode(), f"{delivery_id}.{now}.{body}".encode(), "sha256")
        headers["X-MLflow-Signature"] = f"v1,{base64.b64encode(digest).decode()}"
    return headers
