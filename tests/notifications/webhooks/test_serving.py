"""Real servers send to a receiver on loopback."""

import base64
import hmac
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.commands import assert_verify_passes
from tests.support.instance import LiveProject
from tests.support.postgresql import PostgreSQL
from tests.support.processes import ROOT, wait_until
from tests.support.webhooks import LOOPBACK

WINE, GREET = {"name": "wine", "version": "1"}, {"name": "greet", "version": "1"}
# What `mlflow server` 3.18 sends for the same script.
STOCK = {
    "registered_model.created": {"name": "wine", "tags": {"team": "é"}, "description": ""},
    "model_version.created": WINE
    | {"source": "s3://bucket/wine", "run_id": None, "tags": {"a": "b"}, "description": "first"},
    "model_version_tag.set": WINE | {"key": "checked", "value": "yes"},
    "model_version_tag.deleted": WINE | {"key": "checked"},
    "model_version_alias.created": WINE | {"alias": "champion"},
    "model_version_alias.deleted": {"name": "wine", "alias": "champion"},
    "prompt.created": {"name": "greet", "tags": {}, "description": "Says hello"},
    "prompt_version.created": GREET | {"template": "Hello {{name}}", "tags": {"tone": "warm"}, "description": None},
    "prompt_tag.set": {"name": "greet", "key": "team", "value": "nlp"},
    "prompt_tag.deleted": {"name": "greet", "key": "team"},
    "prompt_version_tag.set": GREET | {"key": "checked", "value": "yes"},
    "prompt_version_tag.deleted": GREET | {"key": "checked"},
    "prompt_alias.created": GREET | {"alias": "live"},
    "prompt_alias.deleted": {"name": "greet", "alias": "live"},
}


@pytest.fixture(scope="module")
def instance(make_module_instance):
    return make_module_instance(**LOOPBACK).start()


@pytest.fixture
def live(instance, receiver):
    """Its webhooks go before the receiver does."""
    project = instance.new_project()
    yield project
    api = project.api()
    for webhook in api.get("webhooks").get("webhooks", []):
        api.delete(f"webhooks/{webhook['webhook_id']}")


def subscribe(api, url):
    api.post("webhooks", name="hook", url=url, events=[{"entity": "REGISTERED_MODEL", "action": "CREATED"}])


def states(instance, live):
    rows = f"Delivery.objects.filter(webhook__project={live.id}).order_by('pk').values_list('state', flat=True)"
    return instance.shell(f"from notifications.models import Delivery; print(*{rows})").split()


@pytest.mark.once
def test_the_real_client_causes_every_event_and_each_arrives_signed_and_in_order(live, receiver, tmp_path):
    live.run_python(ROOT / "tests/clients/scripts/webhooks.py", receiver.url, cwd=tmp_path)

    received = receiver.wait_for(len(STOCK))

    assert [(f"{each.json['entity']}.{each.json['action']}", each.json["data"]) for each in received] == [
        *STOCK.items()
    ]
    for each in received:
        signed = b".".join([each.id.encode(), each.headers["X-MLflow-Timestamp"].encode(), each.body])
        digest = base64.b64encode(hmac.digest("hush é".encode(), signed, "sha256")).decode()
        assert each.headers["X-MLflow-Signature"] == f"v1,{digest}"
    assert "hush" not in live.instance.log


def test_two_nodes_send_each_delivery_once_and_one_at_a_time_past_a_receiver_that_hangs(live, receiver, make_instance):
    shared = {name: value for name, value in live.instance.environment.items() if name.startswith("SHORTLIST_")}
    nodes = [live, LiveProject(make_instance(**shared).start(), live.id, live.path, live.token)]
    overlaps, busy = [], []

    def slowly(handler):
        overlaps.append(len(busy))
        busy.append(handler)
        time.sleep(0.02)
        busy.remove(handler)
        handler.answer()

    receiver.answers |= {"/": slowly, "/hangs": receiver.hang}
    for path in ("/hangs", "/"):
        subscribe(live.api(), receiver.url + path)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: nodes[n % 2].api().post("registered-models/create", name=f"m{n}"), range(40)))

    receiver.wait_for(40)
    wait_until(lambda: states(live.instance, live).count("delivered") == 40, "the outcomes")
    assert sorted(each.json["data"]["name"] for each in receiver.at("/")) == sorted(f"m{n}" for n in range(40))
    assert set(overlaps) == {0}
    assert 0 < len(receiver.at("/hangs")) < 10


def test_a_delivery_outlives_a_stop_and_a_kill_but_a_restore_does_not_send_it(live, receiver, make_instance, tmp_path):
    instance = live.instance
    answers = iter([receiver.hang, receiver.hang, lambda each: each.answer(503), lambda each: each.answer(200)])
    receiver.answers["/"] = lambda handler: next(answers)(handler)
    subscribe(live.api(), receiver.url)
    live.api().post("registered-models/create", name="wine")
    receiver.wait_for(1)

    instance.process.terminate()
    assert instance.process.wait(8) == 0
    instance.run("backup", tmp_path / "backup")
    instance.start()
    receiver.wait_for(2)
    instance.kill()
    instance.start()

    assert len({(each.id, each.body) for each in receiver.wait_for(4)}) == 1
    wait_until(lambda: states(instance, live) == ["delivered"], "the outcome")
    copy = make_instance()
    assert "Active webhooks: 1" in copy.run("restore", tmp_path / "backup").stderr
    assert states(copy, live) == ["stopped"]
    assert copy.run("resume_webhooks").stdout == "webhooks resumed: 1\n"
    assert_verify_passes(copy)


@pytest.mark.once
def test_an_answer_that_comes_while_the_database_is_away_is_stored_afterwards(receiver, make_instance):
    is_away = threading.Event()
    receiver.answers["/"] = lambda handler: is_away.wait(8) and handler.answer()
    with PostgreSQL() as cluster:
        instance = make_instance(SHORTLIST_DATABASE_URL=cluster.new_database(), **LOOPBACK).start("--workers", "1")
        live = instance.new_project()
        subscribe(live.api(), receiver.url)
        live.api().post("registered-models/create", name="wine")
        receiver.wait_for(1)
        cluster.stop()
        is_away.set()
        wait_until(lambda: "send_deliveries waits for the database" in instance.log, "the error")
        cluster.start()

        wait_until(lambda: states(instance, live) == ["delivered"], "the outcome")
        assert len(receiver.received) == 1


@pytest.mark.once
def test_a_maintainer_makes_tests_and_follows_a_webhook_in_the_browser(live, receiver, browser):
    page = browser.page
    browser.sign_in(live.instance.url)
    page.goto(f"{live.instance.url}/{live.path}/-/settings/webhooks")
    page.get_by_role("link", name="New webhook").click()
    page.get_by_label("Name").fill("deploy")
    page.get_by_label("URL").fill(receiver.url)
    page.get_by_label("registered_model.created").check()
    browser.check_accessibility()
    page.get_by_role("button", name="Create webhook").click()
    page.get_by_role("button", name="Send a test").click()
    page.get_by_text("HTTP 200", exact=True).wait_for()
    browser.check_accessibility()
    page.get_by_role("button", name="Send again").click()
    assert len({each.id for each in receiver.wait_for(2)}) == 1
    browser.check_accessibility()
    page.get_by_role("link", name="Webhooks").click()
    page.get_by_role("link", name="deploy").wait_for()
    browser.check_accessibility()
