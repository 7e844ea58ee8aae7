import pytest

from notifications.models import Webhook
from protocol import limits
from tests.support.api import assert_invalid, assert_missing

EVENT = {"entity": "MODEL_VERSION_ALIAS", "action": "CREATED"}
FIELDS = {"name": "deploy", "url": "https://receiver.invalid/hook", "events": [EVENT]}


def create(api, **fields):
    return api.post("webhooks", **FIELDS | fields)["webhook"]


def test_an_update_changes_what_it_names_and_the_secret_never_comes_back(api):
    made = create(api, secret="hush", description="d", events=[EVENT, {"entity": 4, "action": 1}])
    route = f"webhooks/{made['webhook_id']}"
    assert made == api.get(route)["webhook"] == made | FIELDS | {"status": "ACTIVE", "description": "d"}

    changed = api.patch(route, status="DISABLED", description="")["webhook"]

    assert (changed["status"], changed.get("description"), changed["events"]) == ("DISABLED", None, [EVENT])
    assert Webhook.objects.get().secret == "hush"
    assert "hush" not in str([made, changed, api.get("webhooks")])
    api.patch(route, secret="")
    assert Webhook.objects.get().secret == ""
    api.delete(route)
    assert_missing(api.call("GET", route), "not found")


def test_the_list_has_the_newest_first_in_pages_and_a_limit(api, monkeypatch):
    monkeypatch.setattr(limits, "WEBHOOKS", 3)
    for name in "abc":
        create(api, name=name)
    first = api.get("webhooks", max_results=2)
    second = api.get("webhooks", max_results=2, page_token=first["next_page_token"])
    assert [each["name"] for each in first["webhooks"] + second["webhooks"]] == ["c", "b", "a"]
    assert "next_page_token" not in second
    assert_invalid(api.call("POST", "webhooks", **FIELDS), "at most 3 webhooks")


def test_another_projects_webhook_does_not_exist(api, other_api):
    route = f"webhooks/{create(api)['webhook_id']}"
    assert other_api.get("webhooks") == {}
    for method, rest in (("GET", ""), ("PATCH", ""), ("DELETE", ""), ("POST", "/test")):
        assert_missing(other_api.call(method, route + rest))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"name": " "}, "'name'"),
        ({"events": []}, "at least one event"),
        ({"events": [{"entity": "PROMPT", "action": "SET"}]}, "no event 'prompt.set'"),
        ({"events": [{"entity": "BUDGET_POLICY", "action": "EXCEEDED"}]}, "does not serve the AI gateway"),
        ({"status": "PAUSED"}, "ACTIVE, DISABLED"),
        ({"url": "http://receiver.invalid"}, "must start with https://"),
        ({"url": "https://10.1.2.3/"}, "SHORTLIST_WEBHOOK_ALLOWED_NETWORKS"),
        ({"secret": "hush\x01"}, "secret is one line"),
        ({"secret": "hush" * 300}, "at most 1024"),
    ],
)
def test_bad_input_is_refused_with_its_cause(api, fields, words):
    response = api.call("POST", "webhooks", **FIELDS | fields)
    assert_invalid(response, words)
    assert b"hush" not in response.content
    assert not Webhook.objects.exists()


def test_a_webhook_whose_address_is_not_allowed_can_be_kept_but_not_enabled(api):
    route = f"webhooks/{create(api, url='https://10.1.2.3/', status='DISABLED')['webhook_id']}"
    assert_invalid(api.call("PATCH", route, status="ACTIVE"), "not a public address")


def test_a_test_reports_the_answer_and_is_not_tried_again(api, receiver):
    receiver.answers["/"] = lambda handler: handler.answer(503, b"busy")
    route = f"webhooks/{create(api, url=receiver.url, status='DISABLED')['webhook_id']}/test"

    result = api.post(route, event={"entity": "PROMPT_TAG", "action": "SET"})["result"]

    assert result == {"success": False, "response_status": 503, "response_body": "busy"}
    assert receiver.received[0].json["data"] == {
        "name": "example_prompt",
        "key": "example_key",
        "value": "example_value",
    }
    assert "X-MLflow-Signature" not in receiver.received[0].headers
    assert list(Webhook.objects.get().deliveries.values_list("is_test", "state")) == [(True, "failed")]
