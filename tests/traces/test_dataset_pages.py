import csv
import io
import json
import re

import pytest

from projects.models import Role
from tests.support import traces
from tests.support.api import content_of
from tests.support.datasets import Dataset, record
from tests.support.evaluations import evaluate, examples
from tests.support.factories import make_trace
from tests.support.pages import Tab, column, html_of, query_count, signed_in, submit, text_of
from traces.models import DatasetVersion, EvaluationDataset
from tracking.models import Candidate

ML = "/team/vision/-/ml"


@pytest.fixture
def client(project):
    return signed_in(project, Role.DEVELOPER)


@pytest.fixture
def dataset(api):
    return Dataset(api, records=[record("a", expectations={"answer": "1"}), record("b")])


def edit_url(dataset, at=0):
    return f"{dataset.page}/records/{dataset.records()[at]['dataset_record_id']}/edit"


def test_a_candidate_leads_to_the_records_that_it_ran_on_even_after_the_dataset_is_deleted(client, dataset):
    candidate = Candidate.objects.get(eid=dataset.evaluate())
    Tab(client, edit_url(dataset)).send(expectations='{"answer": "2"}')
    Tab(client, f"{dataset.page}/records/delete?c={dataset.records()[1]['dataset_record_id']}").send()
    assert column(client.get(dataset.page), "Expectations") == ["answer: 2"]
    Tab(client, f"{dataset.page}/delete").send()

    [link] = re.findall(r'Ran on</dt>\s*<dd><a href="([^"]+)', html_of(client.get(f"{ML}/candidates/{candidate.iid}")))
    then = client.get(link)
    assert column(then, "Inputs") == ["question: a", "question: b"]
    assert column(then, "Expectations") == ["answer: 1", ""]
    assert "/edit" not in then.text
    assert column(client.get(f"{dataset.page}/evaluations"), "Ran on")[0].startswith("Version 1")
    assert column(client.get(f"{dataset.page}/versions"), "Change") == ["1 deleted", "1 changed", "2 added", "Created"]


def test_messy_records_stay_text_and_can_be_found_edited_and_downloaded(api, client):
    messy = {"inputs": {"<b>": '<script>"Žluť"\0\ud800'}, "outputs": "=1+1", "tags": {"n": [1]}}
    dataset = Dataset(api, "<i>name</i>", [messy, record("x" * 300_000), {"inputs": {}, "outputs": None}])
    ids = [each["dataset_record_id"] for each in dataset.records()]
    for url in (f"{ML}/datasets", dataset.page, *(f"{dataset.page}/records/{each}" for each in ids)):
        assert not re.search("<script>|<i>name", html_of(client.get(url)))

    assert len(column(client.get(dataset.page, {"q": '"žLUŤ'}), "Inputs")) == 1
    assert "too long for a form" in html_of(client.get(edit_url(dataset, 1)))
    for at in (0, 2):
        assert "Saved the record" in html_of(Tab(client, edit_url(dataset, at)).send())
    assert DatasetVersion.objects.count() == 2

    lines = content_of(client.get(f"{dataset.page}/records.jsonl")).splitlines()
    assert Dataset(api, "copy", list(map(json.loads, lines))).describe()["digest"] == dataset.describe()["digest"]
    [row] = csv.DictReader(io.StringIO(content_of(client.get(f"{dataset.page}/records.csv?q={ids[0]}")).decode()))
    assert (json.loads(row["inputs"]), row["outputs"]) == (messy["inputs"], '"=1+1"')


def test_a_double_click_adds_one_record_and_says_so(client, dataset):
    tab = Tab(client, f"{dataset.page}/records/new")
    answers = [tab.send(follow=False, inputs=' {"question":\r\n "c"}\r\n') for _ in range(2)]

    assert [each.status_code for each in answers] == [302, 302]
    assert dataset.questions() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"inputs": "What is it?"}, "not JSON, at line 1, column 1"),
        ({"inputs": '"What is it?"'}, "Write an object"),
        ({"inputs": '{"question": "b"}'}, "Another record has these inputs"),
        ({"expectations": "[1]"}, "Write an object"),
        ({"tags": "[" * 5000}, "nested too deeply"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(client, dataset, typed, words):
    for url in (f"{dataset.page}/records/new", edit_url(dataset)):
        assert words in html_of(Tab(client, url).send(**{"inputs": '{"question": "c"}'} | typed))
    assert DatasetVersion.objects.count() == 2


def test_two_tabs_keep_each_others_edits_and_a_clash_is_shown(client, dataset):
    first, second, third = (Tab(client, edit_url(dataset)) for _ in range(3))
    first.send(expectations='{"answer": "first"}')
    second.send(inputs='{"question": "second"}')

    assert "changed after you opened the form" in html_of(third.send(expectations='{"answer": "third"}'))
    assert (dataset.questions(), dataset.records()[0]["expectations"]) == (["second", "b"], {"answer": "first"})


def test_an_edit_of_a_record_that_was_deleted_meanwhile_keeps_what_was_typed(client, dataset):
    tab = Tab(client, edit_url(dataset))
    dataset.delete_records(dataset.records()[0]["dataset_record_id"])
    page = text_of(html_of(tab.send(expectations='{"answer": "typed"}')))

    assert "has been deleted from the dataset" in page
    assert '{"answer": "typed"}' in page
    assert dataset.questions() == ["b"]


def test_the_pages_give_no_name_twice(client, dataset):
    assert "already exists" in submit(client, f"{ML}/datasets/new", name=" questions ")
    assert "No records" in submit(client, f"{ML}/datasets/new", name="other")
    assert "already exists" in html_of(Tab(client, f"{dataset.page}/rename").send(name="other"))
    Tab(client, f"{dataset.page}/rename").send(name="renamed")

    assert sorted(column(client.get(f"{ML}/datasets"), "Dataset")) == ["other", "renamed"]


def test_chosen_traces_become_records_with_their_expectations(api, actor, client):
    candidate = Candidate.objects.get(eid=api.new_run())
    first, second = (make_trace(actor, candidate, question).eid for question in ("Red?", "White?"))
    traces.assess(api, first, "wine", "Merlot", kind="expectation")
    without_spans = traces.log(api)
    url = f"{ML}/datasets/add-traces?c={first}&c={without_spans}&c=tr-gone&next={ML}/datasets"
    asked = text_of(html_of(client.get(url)))
    assert "1 trace without named inputs" in asked
    assert "1 trace deleted since" in asked
    assert "Name it, or choose a dataset" in html_of(Tab(client, url).send())

    tab = Tab(client, url)
    tab.send(follow=False, name="hard ones")
    assert "Added 1 record to hard ones. Left out 2 traces." in html_of(tab.send(name="hard ones"))
    made = EvaluationDataset.objects.get()
    again = Tab(client, f"{ML}/datasets/add-traces?c={first}&c={second}").send(dataset=made.eid, with_outputs="on")

    assert "Added 1 record to hard ones. Merged 1 trace" in html_of(again)
    page = client.get(made.get_absolute_url())
    assert column(page, "Expectations") == ["wine: Merlot", "wine: Riesling"]
    assert column(page, "Outputs") == ["Riesling", "Riesling"]
    assert f"{ML}/traces/{first}" in page.text
    assert made.experiment_links.get().experiment == candidate.experiment
    assert "A record needs named inputs" in html_of(client.get(f"{ML}/datasets/add-traces?c={without_spans}"))


def test_longer_lists_take_no_more_queries(api, client, dataset):
    dataset.evaluate()
    urls = [f"{ML}/datasets", dataset.page, f"{dataset.page}/evaluations", f"{dataset.page}/versions"]
    dataset.merge(record("c", source={"source_type": "TRACE", "source_data": {"trace_id": "tr-0"}}))
    before = [query_count(client, url) for url in urls]
    for name in "xyz":
        Dataset(api, name, experiment_ids=["0"])
        dataset.merge(record(name, source={"source_type": "TRACE", "source_data": {"trace_id": traces.log(api)}}))
        dataset.evaluate()

    assert [query_count(client, url) for url in urls] == before


def test_an_evaluations_examples_can_be_selected_for_a_dataset(actor, project):
    traces = examples(actor, 2)
    url = f"/{project.path}/-/ml/candidates/{evaluate(actor, traces, correct=[True, False]).iid}/traces"

    page = html_of(signed_in(project, Role.DEVELOPER, "ada").get(url))

    form = page.partition(f'<form action="/{project.path}/-/ml/datasets/add-traces"')[2].partition("</form>")[0]
    assert re.findall(r'name="(?:c|next)" value="([^"]*)"', form) == [url, *(each.eid for each in traces)]
    assert "Add to dataset" in form
    assert "Add to dataset" not in html_of(signed_in(project, Role.GUEST, "bob").get(url))
