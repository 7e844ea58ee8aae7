"""The tags that make up a prompt."""

import pytest

from registry.prompts import CONFIG_TAG, FIXED_TAGS, TEXT_TAG
from tests.support.api import assert_invalid, pairs
from tests.support.commands import command
from tests.support.database import nothing_stored
from tests.support.releases import aliases, ask, assert_denied, entries, protect, set_alias

MARK = {"mlflow.prompt.is_prompt": "true"}


@pytest.fixture
def prompt(api):
    """The prompt `m`, with three versions."""
    api.post("registered-models/create", name="m", tags=pairs(MARK))
    for text in ("One", "Two", "Three"):
        tags = pairs({**MARK, TEXT_TAG: text, "_mlflow_prompt_type": "text", "_mlflow_prompt_response_format": "{}"})
        api.post("model-versions/create", name="m", source="dummy-source", tags=tags)


def set_tag(api, version, key, value="{}"):
    return api.call("POST", "model-versions/set-tag", name="m", version=version, key=key, value=value)


def test_a_versions_template_never_changes(api, prompt):
    with nothing_stored():
        for key in FIXED_TAGS:
            assert_invalid(set_tag(api, 1, key, "chat"), "Register a new version")
            assert_invalid(api.call("DELETE", "model-versions/delete-tag", name="m", version=1, key=key), "never")
        assert set_tag(api, 1, TEXT_TAG, "One").status_code == 200


def test_a_model_config_changes_unless_its_version_is_released_or_under_review(api, prompt, reviewer):
    set_alias(api, 1)
    protect(api, alias="champion")
    request_id = ask(api, alias="champion", version=2)

    assert_denied(set_tag(api, 1, CONFIG_TAG), "protected alias @champion")
    assert_denied(set_tag(api, 2, CONFIG_TAG), "request 1 waits")
    assert set_tag(api, 3, CONFIG_TAG).status_code == 200
    assert set_tag(api, 1, "checked").status_code == 200

    seen = reviewer.get("release-requests/get", request_id=request_id)["release_request"]["evidence_id"]
    reviewer.post("release-requests/approve", request_id=request_id, evidence_id=seen)
    assert aliases(api) == {"champion": 2}
    assert set_tag(api, 1, CONFIG_TAG).status_code == 200
    assert [entry["version"] for entry in entries(api) if entry.get("key") == CONFIG_TAG] == ["3", "1"]
    assert command("verify")["problems"] == 0
