import re
from html import unescape
from urllib.parse import urlencode

import pytest

from artifacts import files
from artifacts.owners import owner_of
from operations.projects import remove_project
from operations.purge import purge
from packages_app.models import Blob
from projects.models import Role
from tests.support.api import content_of
from tests.support.commands import assert_verify_passes, command, counts_in
from tests.support.factories import add_candidate, upload_files
from tests.support.pages import Tab, html_of, signed_in, text_of
from tests.support.panels import ML, spec
from tracking.models import Experiment, FrozenPanel, Report
from tracking.services import experiments, reports
from tracking.views.panels import KINDS
from tracking.workspace.report_text import panel_block, parts

FIELDS = {
    "lines": {"metrics": ["loss"]},
    "media": {"key": "a.png"},
    "table": {"key": "a.csv"},
    "histogram": {"key": "a"},
}
FILES = {"a.png": b"first", "a.csv": b"a,b\n1,2", "a.histogram.json": b'{"edges":[0,1],"counts":[1]}'}


@pytest.fixture
def author(project):
    return signed_in(project, Role.DEVELOPER, "author")


@pytest.fixture
def trials(actor, api):
    number = api.new_experiment("sweep")
    made = [add_candidate(actor, f"<i>{n}", {"loss": [20, n]}, {"lr": n % 2}, number=number) for n in range(1, 13)]
    return [upload_files(actor, made[0], FILES), *made[1:]]


@pytest.fixture
def address(author, trials):
    """A report with a panel of every kind."""
    for kind in KINDS:
        form = Tab(author, f"{ML}/reports/add?" + urlencode({"experiment": 1, "show": spec(kind, FIELDS.get(kind))}))
        response = form.send(title="<i>Found", comment=f"**{kind}** <i>")
    return response.request["PATH_INFO"]


def shown(client, address):
    """Return the text of each panel, or the data of a chart."""
    response = client.get(address)
    urls = map(unescape, re.findall(r'<a class="title" href="([^"]+)"', html_of(response)))
    bodies = [client.get(f"{url}{'&' if '?' in url else '?'}as=body") for url in urls]
    assert not any("<i>" in each.text for each in [response, *bodies] if "html" in each["Content-Type"])
    return [text_of(html_of(each)) for each in bodies]


def test_a_block_is_a_panel_only_where_markdown_says_so():
    text = "a\r\n```Panel\r\nhttps://host/p/-/ml/panel?c=1&\r\nshow=x\r\n```\r\n````\n```panel\nc=2\n```\n````"
    assert parts(text) == [("a", "c=1&show=x"), ("````\n```panel\nc=2\n```\n````", None)]


def test_a_live_report_follows_the_candidates_and_a_frozen_one_does_not(actor, author, trials, address):
    assert (len(before := shown(author, address)), Report.objects.count()) == (len(KINDS), 1)
    add_candidate(actor, "better", {"loss": [20, 0.5]}, {"lr": 0}, number=1)
    assert ("better leads" in before[-1], "better leads" in shown(author, address)[-1]) == (False, True)

    Tab(author, f"{address}/freeze").send()
    frozen = shown(author, address)
    add_candidate(actor, "best", {"loss": [20, 0.1]}, {"lr": 1}, number=1)
    files.delete(actor, owner_of(trials[0]), "")
    command("gc", "--older-than", "0s")

    assert (shown(author, address), "better leads" in frozen[-1]) == (frozen, True)
    [image] = re.findall(r'<img src="([^"]+/reports/[^"]+)"', author.get(address).text)
    assert content_of(author.get(image)) == b"first"
    assert all(content_of(author.get(f"{address}/panels/{at}?as=csv")).count(b"\n") > 1 for at in range(len(KINDS)))
    assert "frozen" in html_of(author.post(f"{address}/edit", {"title": "changed", "text": ""}))
    assert command("verify")["problems"] == 0

    Tab(author, f"{address}/thaw").send()
    assert ("best leads" in shown(author, address)[-1], Blob.objects.used().count()) == (True, 0)


def test_a_purge_takes_what_was_frozen_of_its_experiment(actor, author, address):
    Tab(author, f"{address}/freeze").send()
    experiments.delete_experiment(actor, Experiment.objects.get(number=1))
    purge(actor, Experiment.objects.get(number=1))

    assert html_of(author.get(address)).count("has been purged") == len(KINDS)
    assert (FrozenPanel.objects.count(), Blob.objects.used().count()) == (0, 0)
    remove_project(actor, confirmation="team/vision")
    assert not Report.objects.exists()


def test_two_people_edit_without_undoing_each_other_and_only_its_author_deletes(project, author, address):
    other = signed_in(project, Role.DEVELOPER, "other")
    first, second, third = (Tab(client, f"{address}/edit") for client in (author, other, other))
    first.send(text="New words")
    second.send(title="New title")
    assert "New words" in third.send(text="Other words").text
    assert Report.objects.values_list("title", "text").get() == ("New title", "New words")
    assert other.post(f"{address}/delete").status_code == 403
    Tab(author, f"{address}/delete").send()
    assert not Report.objects.exists()


def test_a_block_that_is_wrong_or_names_what_is_not_there_spoils_only_itself(actor, author, other_api):
    other_api.new_run(metrics={"loss": 1})
    queries = ["", "show=%00", "a=1&" * 2000, urlencode({"c": 1, "show": spec("leaderboard")})]
    address = f"{ML}/reports/{reports.create_report(actor, 'odd', ''.join(map(panel_block, queries))).pk}"
    for _ in range(2):
        assert shown(author, address)[-1] == "This project has no candidate 1."
        author.post(f"{address}/freeze")
    assert Report.objects.get().frozen_at


def test_a_backup_brings_back_media_views_and_a_frozen_report_with_its_files(make_instance):
    source, target = make_instance(), make_instance(empty=True)
    source.shell("""
from operations.projects import create_project
from projects.actors import Actor
from tests.support.factories import add_candidate, make_frozen_report, upload_files
from tracking.services import media, saved_views
from tracking.workspace.view import View
actor = Actor.operator(create_project("team"))
stored = {"a.png": b"a", "a.histogram.json": b'{"edges":[0,1],"counts":[1]}'}
run = upload_files(actor, add_candidate(actor, "run"), stored)
make_frozen_report(actor, run.experiment, run.media.get(kind="image").file.blob)
upload_files(actor, run, {"a.png": b"changed"})
media.log_console(actor, run.eid, 0, ["line"])
saved_views.save_view(actor, run.experiment, "log", View(log=True), tab="charts", is_default=True)
""")
    everything = """
from tracking.models import *
tables = Media, ConsoleLine, SavedView, Report, FrozenPanel, FrozenPanel.experiments.through, FrozenFile
print([[sorted(map(str, row.items())) for row in table.objects.order_by("pk").values()] for table in tables])
print([table.objects.count() for table in tables])
"""
    source.run("backup", source.folder / "backup")

    assert counts_in(target.run("restore", source.folder / "backup").stdout)["files"] == 3

    assert (restored := target.shell(everything)) == source.shell(everything)
    assert restored.endswith("[2, 1, 1, 1, 1, 1, 1]")
    assert_verify_passes(target)
