import pytest

from operations.purge import purge
from projects.models import Role
from tests.support.commands import command
from tests.support.factories import add_candidate
from tests.support.pages import Tab, html_of, signed_in
from tests.support.panels import ML, spec
from tracking.models import Experiment, SavedView
from tracking.services import experiments
from tracking.workspace.view import View

BOARD = f"{ML}/experiments/0"
VIEW = View(
    filter="a & b", by=("lr", "x y"), log=True, smooth=0.9, hide=("3",), panel=(spec("lines", {"title": "<i>"}),)
)


@pytest.fixture
def developer(project):
    return signed_in(project, Role.DEVELOPER)


def save(client, name, audience, view=VIEW, board=BOARD, **more):
    return Tab(client, f"{board}/views/new?{view.query}&tab=charts&page=3").send(name=name, audience=audience, **more)


def test_a_view_survives_its_address_and_nonsense_is_the_default():
    assert View.of(VIEW.query) == VIEW
    assert View.of("lines=7&smooth=nan&x=&log=0&by=&unknown=1") == View()


def test_an_own_view_is_nobody_elses_business(actor, project, developer):
    add_candidate(actor, "a & b")
    guest = signed_in(project, Role.GUEST)
    response = save(guest, "<mine>", "own")
    address = f"{BOARD}/views/{SavedView.objects.get().pk}"

    assert (response.request["PATH_INFO"], response.context["board"].view) == (f"{BOARD}/charts", VIEW)
    assert ("&lt;mine&gt;" in response.text, "mine" in developer.get(BOARD).text) == (True, False)
    assert [developer.get(address).status_code, developer.post(f"{address}/delete").status_code] == [404, 404]
    assert "valid choice" in save(guest, "ours", "shared").text
    Tab(guest, f"{address}/delete").send()
    assert not SavedView.objects.exists()


def test_a_name_is_replaced_only_on_purpose_and_a_double_click_saves_once(developer):
    tab = Tab(developer, f"{BOARD}/views/new?log=1")
    for _ in range(2):
        assert "There is a view" not in tab.send(name="ours", audience="shared").text
    assert "There is a view of this name" in save(developer, "ours", "shared").text
    assert SavedView.objects.get().query == "log=1"
    save(developer, "ours", "shared", overwrite="on")
    assert SavedView.objects.get().query == VIEW.query


def test_the_default_view_opens_for_a_bare_address_and_pins_its_panels_on_a_candidate(actor, developer):
    add_candidate(actor, "a & b", {"loss": [1, 2]})
    save(developer, "first", "default", View(log=True))
    save(developer, "second", "default")

    for tab in BOARD, f"{BOARD}/sweep":
        response = developer.get(tab, follow=True)
        assert (response.request["PATH_INFO"], response.context["board"].view) == (tab, VIEW)
    assert developer.get(f"{BOARD}?view=0").context["board"].view == View()
    assert developer.get(f"{BOARD}.csv").status_code == 200
    assert [card.heading for card in developer.get(f"{ML}/candidates/1").context["workspace"].pinned] == ["<i>"]
    assert "<i>" not in html_of(developer.get(f"{ML}/candidates/1"))


def test_views_are_verified_and_go_with_their_experiment(actor, api, developer):
    number = api.new_experiment("sweep")
    save(developer, "ours", "default", board=f"{ML}/experiments/{number}")
    assert command("verify")["problems"] == 0
    SavedView.objects.update(tab="none")
    with pytest.raises(Exception, match="damaged"):
        command("verify")

    experiments.delete_experiment(actor, Experiment.objects.get(number=number))
    purge(actor, Experiment.objects.get(number=number))

    assert not SavedView.objects.exists()
