"""Setting a policy on the pages, and reviewing under one."""

import pytest

from projects.models import Role
from projects.services import members
from registry.models import Model, Protection, ReleaseRequest
from tests.support.pages import Tab, client_of, html_of, submit, text_of
from tests.support.releases import aliases, ask, set_policy, set_tag

TESTS = {"kind": "tag", "key": "tests", "value": "passed"}


@pytest.fixture
def base(released):
    return Model.objects.get().get_absolute_url()


@pytest.fixture
def client(maintainer):
    return client_of(maintainer.user)


def stored():
    return Protection.objects.get(name="champion").rules


def test_a_maintainer_builds_a_policy_and_takes_a_check_off_with_a_reason(base, client, reviewer):
    edit, add = f"{base}/protections/policy?alias=champion", f"{base}/protections/checks/new?alias=champion&check="
    Tab(client, edit).send(approvals=2, approvers="@Reviewer; maintainer,")
    submit(client, f"{add}tag", key="<i>tests", value="passed")
    submit(client, f"{add}threshold", key="auc", dataset="test", at_least="0.9")
    page = text_of(submit(client, f"{add}no_worse", key="rmse", better="lower"))
    for words in (
        "2 approvals from maintainer, reviewer, with the developer role or higher",
        "The tag <i>tests is “passed”",
        "auc on test is at least 0.9",
        "rmse is no worse than the holder's on the same data (lower is better)",
    ):
        assert words in page

    tab = Tab(client, edit)
    assert "a check is removed or changed. Say why." in html_of(tab.send(checks=[]))
    assert len(stored().checks) == 3
    tab.send(checks=[], comment="Too strict.")
    assert (stored().checks, stored().approvals) == ((), 2)
    assert "Weakened the policy of the alias champion" in html_of(client.get(f"{base}/history"))


@pytest.mark.parametrize("earlier", [[], [TESTS]])
def test_an_old_tab_undoes_nothing_that_was_set_since(api, base, client, earlier):
    set_policy(api, checks=earlier)
    tab = Tab(client, f"{base}/protections/policy?alias=champion")
    set_policy(api, approvals=3, checks=[*earlier, TESTS | {"key": "scan"}])
    tab.send(approver_role="maintainer", comment="A reason that would allow weakening.")
    assert (stored().approvals, stored().approver_role, len(stored().checks)) == (3, "maintainer", len(earlier) + 1)


@pytest.mark.parametrize(
    ("page", "fields", "words"),
    [
        ("policy?alias=champion", {"approvals": 1, "approvers": "nobody"}, "Nobody has the username"),
        ("policy?stage=Production", {"approvals": 11}, "less than or equal to 10"),
        ("checks/new?alias=champion&check=threshold", {"key": "a"}, "Fill in this, the next field, or both"),
        ("checks/new?alias=champion&check=threshold", {"key": "a", "at_most": "nan"}, "Enter a number"),
        ("checks/new?alias=champion", {"key": "a" * 251, "value": "b"}, "Shorten this"),
    ],
)
def test_a_mistake_comes_back_on_the_form(base, client, page, fields, words):
    assert words in submit(client, f"{base}/protections/{page}", approver_role="developer", **fields)
    assert [each.policy for each in Protection.objects.all()] == [{}, {}]


def test_a_request_shows_its_checks_and_approvals_as_they_stand(api, actor, base, client, reviewer):
    set_policy(api, approvals=2, approvers=["reviewer", "maintainer"], checks=[TESTS])
    ask(api, alias="champion", version=3)
    url, first = ReleaseRequest.objects.get().get_absolute_url(), client_of(reviewer.user)
    for form in ("policy", "checks/new"):
        assert "A change closes request 1" in html_of(client.get(f"{base}/protections/{form}?alias=champion"))
    page = html_of(first.get(url))
    assert "Cannot say The tag tests is “passed” Version 3 has no such tag." in text_of(page)
    assert 'value="approve"' not in page
    assert "until its checks pass" in html_of(Tab(first, url).send(decision="approve"))

    set_tag(api, 3)
    page = html_of(Tab(first, url).send(decision="approve"))
    assert "Approvals 1 of 2" in text_of(page)
    assert "Can still approve maintainer" in text_of(page)
    assert 'value="approve"' not in page

    members.set_member(actor, reviewer.user, Role.GUEST)
    page = text_of(html_of(client.get(url)))
    assert "Does not count reviewer may no longer approve this." in page
    assert "Too few of the named approvers" in page

    members.set_member(actor, reviewer.user, Role.DEVELOPER)
    assert "Approvals 2 of 2" in text_of(html_of(Tab(client, url).send(decision="approve")))
    assert aliases(api) == {"champion": 3}
