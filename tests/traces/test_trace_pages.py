import json
from urllib.parse import quote

import pytest
from django.test import Client

from database.fields import now_ms
from operations.projects import create_project
from projects.actors import Actor
from projects.models import Role
from registry.services import models, versions
from tests.support.factories import make_trace, make_trained_candidate
from tests.support.pages import html_of, query_count, signed_in, submit
from traces import records
from traces.models import Trace
from traces.records import Assessment, Event, Span, TraceInfo
from traces.services import assessments, infos, spans
from traces.views import waterfall
from tracking.services import experiments

ML = "/team/vision/-/ml"
LIST = f"{ML}/experiments/0/traces"


@pytest.fixture
def developer(project):
    return signed_in(project, Role.DEVELOPER)


@pytest.fixture
def candidate(actor):
    return make_trained_candidate(actor)[0]


def log(actor, eid, found=(), start_ms=1000, **about):
    experiment = actor.project.experiments.get(number=0)
    spans.log_spans(actor, experiment, {eid: list(found)})
    return infos.log_trace(actor, experiment, TraceInfo(eid, start_ms, **about))


def span(number, parent=0, start=0, end=10**9, **about):
    return Span(f"{number:016x}", f"span {number}", start, end, f"{parent:016x}" if parent else "", **about)


def test_an_experiment_without_traces_shows_how_to_make_one_and_one_with_only_traces_leads_to_them(actor, developer):
    assert "@mlflow.trace" in html_of(developer.get(LIST))
    assert "but it has" not in html_of(developer.get(f"{ML}/experiments/0"))
    log(actor, "tr-1")
    assert f'but it has <a href="{LIST}">' in html_of(developer.get(f"{ML}/experiments/0"))


@pytest.mark.parametrize(
    ("query", "eids"),
    [
        ({}, "cba"),
        ({"order": "oldest"}, "abc"),
        ({"order": "slowest"}, "bac"),
        ({"state": "ERROR"}, "b"),
        ({"last": "hour"}, "c"),
        ({"q": " RIESLING "}, "a"),
        ({"q": "b"}, "b"),
        ({"q": "span.status = 'ERROR'"}, "b"),
        ({"q": "feedback.correct = 'false'", "state": "OK"}, "a"),
        ({"state": "?", "last": "?", "order": "?", "page": "?"}, "cba"),
    ],
)
def test_traces_are_filtered_and_ordered(actor, developer, query, eids):
    wrong = [Assessment("correct", "feedback", False)]
    log(actor, "a", start_ms=1, duration_ms=5, state="OK", response_preview='"Riesling"', assessments=wrong)
    log(actor, "b", [span(1, status="ERROR")], start_ms=2, duration_ms=9, state="ERROR")
    log(actor, "c", start_ms=now_ms())

    assert "".join(trace.eid for trace in developer.get(LIST, query).context["page"]) == eids


def test_every_example_filter_works_and_a_wrong_one_is_explained(actor, developer, candidate):
    make_trace(actor, candidate)
    for example in developer.get(LIST).context["examples"]:
        assert developer.get(LIST, {"q": example}).context["listing"].problem == ""
    assert "Invalid attribute key" in html_of(developer.get(LIST, {"q": "colour = 'red'"}))


def test_a_row_has_previews_tokens_and_assessments_as_text(actor, developer):
    usage = {records.USAGE: {"total_tokens": 1234}, records.INPUTS: {"question": "<b>Why?</b>"}}
    log(actor, "a", [span(1, attributes=usage)], duration_ms=93, assessments=[Assessment("<i>", "feedback", 0.12345)])

    page = html_of(developer.get(LIST))

    for shown in (">&lt;b&gt;Why?&lt;/b&gt;<", ">1,234<", ">93 ms<", ">&lt;i&gt;<", ">0.1235<"):
        assert shown in page


def test_selected_traces_are_deleted_after_a_question(actor, developer):
    for eid in "abc":
        log(actor, eid, [span(1)])
    url = f"{LIST}/delete?c=a&c=b&c=gone"

    assert "Delete 2 traces?" in html_of(developer.get(url))
    assert Trace.objects.count() == 3
    assert "Deleted 2 traces." in submit(developer, url)
    assert Trace.objects.get().eid == "c"
    assert "Select from 1 to 50" in html_of(developer.get(f"{LIST}/delete"), 400)


def test_spans_are_a_tree_on_a_time_axis_even_with_missing_or_circular_parents(actor, developer):
    second = 10**9
    family = [
        span(1, 0, 0, 4 * second),
        span(2, 1, 2 * second, 3 * second),
        span(3, 1, second, None),
        span(4, 3, second),
    ]
    log(actor, "a", [*family, span(5, 99, 1), span(6, 7, 2), span(7, 6, 3), span(8, 8, 4)])

    rows = developer.get(f"{ML}/traces/a").context["rows"]

    tree = [(int(row.eid, 16), row.depth) for row in rows]
    assert tree == [(1, 0), (3, 1), (4, 2), (2, 1), (5, 0), (6, 0), (7, 1), (8, 0)]
    assert [(row.left, row.width) for row in (rows[1], rows[3])] == [("25.00%", "75.00%"), ("50.00%", "25.00%")]


def test_a_span_shows_its_chat_attributes_and_exception(actor, developer):
    chat = {"messages": [{"role": "user", "content": "two\n<lines>"}], "n": 1}
    failure = Event("exception", 5, {"exception.stacktrace": "Traceback\n  KeyError"})
    attributes = {records.INPUTS: chat, records.OUTPUTS: "\0", "model": "small"}
    child = span(2, 1, attributes=attributes, status="ERROR", status_message="<gone>", events=[Event("chunk", 1)] * 50)
    child.events.append(failure)
    log(actor, "a", [span(1), child], assessments=[Assessment("judge", "feedback", error={"error_code": "TIMEOUT"})])

    page = html_of(developer.get(f"{ML}/traces/a", {"span": child.span_id}))

    for shown in ('"speaker">User<', "two\n&lt;lines&gt;", "&lt;gone&gt;", "Traceback\n  KeyError", "small", "TIMEOUT"):
        assert shown in page
    assert "has no span 0" in html_of(developer.get(f"{ML}/traces/a", {"span": "0"}), 404)


@pytest.mark.parametrize("odd", ["", "[]", "NaN", '{"total_tokens": "x", "total_cost": 1e999}', "[" * 9999], ids=len)
def test_a_trace_without_spans_and_with_odd_metadata_has_a_page(actor, developer, odd):
    metadata = dict.fromkeys([records.TRACE_USAGE, records.TRACE_COST, records.SESSION], odd)
    log(actor, "a", request_preview=odd, response_preview="Cut sh", metadata=metadata, duration_ms=-5)

    assert "Cut sh" in html_of(developer.get(f"{ML}/traces/a"))
    assert "Cut sh" in html_of(developer.get(LIST))


def test_a_huge_trace_makes_a_small_page_and_a_span_downloads_whole(actor, developer, candidate):
    huge = "x" * 1_000_000
    root = span(
        1, attributes={records.INPUTS: {"text": huge}, "more": huge}, events=[Event("exception", 1, {"a": huge})]
    )
    chain = [span(number, number - 1, number) for number in range(2, 2001)]
    judged = [Assessment(f"score {n}", "feedback", huge[:50_000], rationale=huge[:50_000]) for n in range(40)]
    log(actor, "a", [root, *chain], assessments=judged, metadata={records.SOURCE_RUN: candidate.eid})

    for url in (f"{ML}/traces/a", LIST, f"{ML}/candidates/{candidate.iid}/traces"):
        assert len(html_of(developer.get(url))) < 400_000
    last = developer.get(f"{ML}/traces/a", {"span": chain[-1].span_id}).context
    assert (len(last["rows"]), last["rows"][-1].depth) == (waterfall.PAGE_SIZE, 1999)
    whole = json.loads(developer.get(f"{ML}/traces/a/spans/{root.span_id}.json").content)
    assert whole["attributes"]["more"] == whole["events"][0]["attributes"]["a"] == huge


def test_a_long_document_is_cut_and_does_not_hide_the_question(actor, developer):
    log(actor, "a", [span(1, attributes={records.INPUTS: {"document": "line\n" * 20_000, "question": "Why?"}})])

    [(_, inputs)] = developer.get(f"{ML}/traces/a").context["ends"]

    assert inputs.is_cut
    assert [(part.text[:6], len(part.text)) for part in inputs.excerpt.parts] == [("line\nl", 29_996), ("Why?", 4)]


def test_an_evaluation_shows_each_example_with_its_own_scores(actor, developer, candidate):
    evaluation = make_trained_candidate(actor)[0]
    traces = [make_trace(actor, candidate, question) for question in ("Red?", "White?")]
    infos.link_traces_to_run(actor, [trace.eid for trace in traces], evaluation.eid)
    for trace, value in zip(traces, (0.5, 1), strict=True):
        for run_id, name in ((evaluation.eid, "fluency"), ("another run", "rudeness")):
            score = Assessment(name, "feedback", value, metadata={records.ASSESSING_RUN: run_id})
            assessments.log_assessment(actor, trace.eid, score)
    first = traces[0].assessments.get(name="correct")
    assessments.log_assessment(actor, traces[0].eid, Assessment("correct", "feedback", False, overrides=first.eid))

    context = developer.get(f"{ML}/candidates/{evaluation.iid}/traces").context

    assert {column.name: column.headline for column in context["columns"]} == {
        "correct": "1 of 2 pass",
        "fluency": "mean 0.75",
    }
    assert {
        row["ends"][0][0].text: [
            row["ends"][1][0].text,
            row["expectations"][0][1].text,
            *(s.text for s in row["scores"]),
        ]
        for row in context["rows"]
    } == {"Red?": ["Riesling", "Riesling", "false", "0.5"], "White?": ["Riesling", "Riesling", "true", "1"]}
    assert "rudeness" in html_of(developer.get(f"{ML}/candidates/{candidate.iid}/traces"))


def test_the_queries_do_not_grow_with_traces_spans_or_assessments(actor, developer, candidate):
    trace = make_trace(actor, candidate)
    urls = [LIST, f"{ML}/candidates/{candidate.iid}/traces", f"{ML}/traces/{trace.eid}"]
    before = [query_count(developer, url) for url in urls]
    for number in range(1, 8):
        make_trace(actor, candidate)
        spans.add_spans(actor, trace.eid, [Span(f"{number:016x}", "more", 2 * 10**9, parent_id="a" * 16)])
        assessments.log_assessment(actor, trace.eid, Assessment(f"score {number}", "feedback", number))
        infos.link_traces_to_run(actor, [trace.eid], make_trained_candidate(actor)[0].eid)

    assert [query_count(developer, url) for url in urls] == before


def test_another_projects_trace_is_not_there_and_one_in_the_trash_cannot_be_deleted(actor, developer):
    log(Actor.operator(create_project("team/other")), "foreign", [span(1)])
    for url in (f"{ML}/traces/foreign", f"{ML}/traces/foreign/spans/{1:016x}.json", f"{LIST}/delete?c=foreign"):
        assert developer.get(url).status_code == 404
    experiment = experiments.create_experiment(actor, "old")
    trace = make_trace(actor, make_trained_candidate(actor, experiment)[0])
    experiments.delete_experiment(actor, experiment)

    assert "is in the trash" in html_of(developer.get(f"{ML}/traces/{trace.eid}"))
    submit(developer, f"{ML}/experiments/{experiment.number}/traces/delete?c={trace.eid}")
    assert Trace.objects.count() == 2


def test_mlflows_links_lead_to_traces_evaluations_and_prompts(actor, developer, candidate):
    eid = make_trace(actor, candidate).eid
    prompt = models.create_model(actor, "reply", tags={"mlflow.prompt.is_prompt": "true"})
    versions.create_version(actor, prompt, source="dummy-source")
    infos.link_prompts(actor, eid, [("reply", "1")])
    examples = f"candidates/{candidate.iid}/traces"

    for link, page in {
        f"experiments/0/evaluation-runs?selectedRunUuid={candidate.eid}": examples,
        f"experiments/0/runs/{candidate.eid}/traces": examples,
        "experiments/0/evaluation-runs": "experiments/0",
        "experiments/0/traces": "experiments/0/traces",
        f"experiments/0/traces?selectedEvaluationId={eid}": f"traces/{eid}",
        f"experiments/0/traces/{eid}": f"traces/{eid}",
        "prompts": "prompts",
        "experiments/0/prompts/reply": f"prompts/{prompt.pk}",
        "prompts/reply?promptVersion=1": f"prompts/{prompt.pk}/versions/1",
    }.items():
        assert developer.get(f"{ML}/open", {"to": f"#/{link}"})["Location"] == f"{ML}/{page}"
    assert f"open?to=/prompts/reply{quote('?')}promptVersion=1" in html_of(developer.get(f"{ML}/traces/{eid}"))
    assert developer.get(f"{ML}/open", {"to": "#/experiments/0/traces?selectedTraceId=%00"}).status_code == 400


def test_the_notebook_frame_links_to_traces_and_reads_nothing(db, django_assert_num_queries):
    url = "/api/v4/projects/7/ml/mlflow/static-files/lib/notebook-trace-renderer/index.html"
    with django_assert_num_queries(0):
        response = Client().get(url, {"trace_id": ["tr-1", "tr-2"], "experiment_id": "0"})

    assert html_of(response).count('href="/7/-/ml/traces/tr-') == 2
    assert "frame-ancestors" not in response["Content-Security-Policy"]
    assert not response.has_header("X-Frame-Options")
    assert Client().get(url, {"trace_id": '"><script>'}).status_code == 404
