"""Versions are compared before the write transaction, and nothing that lands in between slips past a check."""

import pytest
from django.db import connection

from registry.evidence import reviews
from registry.policy.wording import format_pair
from tests.support.releases import aliases, approve, ask, assert_conflict, read, set_policy, set_tag

APPROVE = "release-requests/approve"


@pytest.fixture
def during_the_comparison(monkeypatch):
    """Has a function called once, just after the next comparison has read the versions."""

    def arrange(change):
        def present(request, original=reviews.present):
            evidence = original(request)
            monkeypatch.setattr(reviews, "present", original)
            change()
            return evidence

        monkeypatch.setattr(reviews, "present", present)

    return arrange


def test_no_step_compares_inside_its_transaction(api, released, reviewer, maintainer, monkeypatch):
    set_policy(maintainer, emergency_rollback=True)
    depths, compare = [], reviews.compare
    monkeypatch.setattr(
        reviews, "compare", lambda *both: depths.append(len(connection.atomic_blocks)) or compare(*both)
    )

    for number in (2, 3):
        approve(reviewer, ask(api, alias="champion", version=number))
    back = api.post("registered-models/roll-back", name="m", alias="champion")["release_request"]
    reviewer.post("release-requests/reject", request_id=back["request_id"])
    maintainer.post("registered-models/emergency-roll-back", name="m", alias="champion", reason="It is down.")

    assert set(depths) == {len(connection.atomic_blocks)}


def test_a_tag_that_changes_meanwhile_stops_the_approval(api, released, reviewer, during_the_comparison):
    set_policy(api, checks=[{"kind": "tag", "key": "tests", "value": "passed"}])
    set_tag(api, 3)
    made = ask(api, alias="champion", version=3)
    seen = read(api, made)["evidence_id"]
    during_the_comparison(lambda: set_tag(api, 3, value="failed"))

    assert_conflict(reviewer.call("POST", APPROVE, request_id=made, evidence_id=seen), "has changed since you read it")
    assert aliases(api) == {"champion": 1}


def test_a_request_stores_the_holder_that_came_meanwhile(api, released, reviewer, during_the_comparison):
    other = ask(api, alias="champion", version=2)
    during_the_comparison(lambda: approve(reviewer, other))
    made = ask(api, alias="champion", version=3)
    api.post("release-requests/withdraw", request_id=made)

    assert read(api, made)["evidence"]["before"]["version"] == 2


def test_a_rollback_is_not_asked_for_once_the_alias_has_moved_on(api, released, reviewer, during_the_comparison):
    approve(reviewer, ask(api, alias="champion", version=2))
    other = ask(api, alias="champion", version=3)
    during_the_comparison(lambda: approve(reviewer, other))

    assert_conflict(api.call("POST", "registered-models/roll-back", name="m", alias="champion"), "version 2, not 1")


def test_a_blank_evidence_id_does_not_stand_for_having_seen_a_change(api, released, reviewer):
    made = ask(api, alias="champion", version=3)
    set_tag(api, 3)

    assert_conflict(reviewer.call("POST", APPROVE, request_id=made, evidence_id=" "), "Things have changed")


@pytest.mark.parametrize(
    ("values", "as_percent", "texts"),
    [
        ((2 / 3, 1.0), True, ("66.7%", "100%")),
        ((0.6667, 0.6668), True, ("66.67%", "66.68%")),
        ((0.9999, 0.0), True, ("99.99%", "0%")),
        ((0.1 + 0.2, 0.3), False, ("0.3", "0.3")),
        ((12345.6, -0.0), False, ("12,346", "0")),
    ],
)
def test_a_reason_rounds_as_the_tables_do_unless_that_hides_a_difference(values, as_percent, texts):
    assert format_pair(*values, as_percent=as_percent) == texts
