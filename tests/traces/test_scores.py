import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from operations.verify import derived
from projects.models import Role
from tests.support.evaluations import BROKEN, evaluate, examples, score
from tests.support.pages import html_of, signed_in, text_of
from tests.support.traces import search
from traces.models import Score
from traces.scores import search as score_search
from traces.services import assessments
from traces.views import lists

ML = "/team/vision/-/ml"


@pytest.fixture
def listed(project):
    """Return the context of an evaluation's list, or the experiment's."""
    client = signed_in(project, Role.GUEST)

    def get(run=None, **query):
        response = client.get(f"{ML}/candidates/{run.iid}/traces" if run else f"{ML}/experiments/0/traces", query)
        return {**response.context[0].flatten(), "text": text_of(html_of(response))}

    return get


def heading(page):
    [column] = page["columns"]
    return [column.headline, *(link.words for link in column.links)]


def values(page):
    return [row["scores"][0] and row["scores"][0].text for row in page["rows"]]


@pytest.mark.parametrize("few", [0, 1000])
def test_each_evaluation_of_the_same_traces_has_its_own_failures(actor, api, listed, monkeypatch, few):
    monkeypatch.setattr(score_search, "FEW_SCORES", few)
    traces = examples(actor, 8)
    first = evaluate(actor, traces, correct=[False] * 8)
    second = evaluate(actor, traces, correct=[True] * 7 + [False])
    failures = "feedback.correct = 'false'"

    for run, count in ((first, 8), (second, 1), (None, 1)):
        assert heading(listed(run)) == [f"{8 - count} of 8 pass", f"{count} failed"]
        assert values(listed(run, q=failures)) == ["false"] * count
        assert values(listed(run, score="correct", **{"is": "fail"})) == ["false"] * count
        assert len(search(api, f"attribute.run_id = '{run.eid}' AND {failures}" if run else failures)) == count
    assert values(listed(second, order="lowest:correct")) == ["false"] + ["true"] * 7
    assert values(listed(second, order="highest:correct")) == ["true"] * 7 + ["false"]


@pytest.mark.parametrize("as_override", [True, False])
def test_a_persons_correction_replaces_the_scorers_value_until_it_is_withdrawn(actor, listed, as_override):
    traces = examples(actor, 4)
    run = evaluate(actor, traces, correct=[True, True, False, False])
    overrides = traces[2].assessments.get().eid if as_override else ""
    correction = score(actor, traces[2], "correct", True, source_type="HUMAN", overrides=overrides)
    later = evaluate(actor, traces, correct=[True, True, False, False])

    for each in (run, later, None):
        assert heading(listed(each)) == ["3 of 4 pass", "1 failed", "1 corrected"]
        corrected = listed(each, score="correct", **{"is": "corrected"})
        assert values(corrected) == ["true"]
        assert f"corrected by {actor.name}" in corrected["text"]

    assessments.delete_assessment(actor, traces[2].eid, correction.eid)
    assert heading(listed(run)) == ["2 of 4 pass", "2 failed"]


def test_an_override_by_code_counts_in_the_evaluation_that_it_overrides(actor, listed):
    traces = examples(actor, 1)
    first = evaluate(actor, traces, correct=[False])
    wrong = traces[0].assessments.get()
    second = evaluate(actor, traces, correct=[False])
    score(actor, traces[0], "correct", True, overrides=wrong.eid)

    assert (values(listed(first)), values(listed(second))) == (["true"], ["false"])


@pytest.mark.parametrize(
    ("given_values", "expected"),
    [
        ([True, 0.5, 0.5, 0.2], ["mean 0.55", "below the mean"]),
        (["Yes", "No", " PASS ", "fail", True], ["3 of 5 pass", "2 failed"]),
        ([True, BROKEN, BROKEN, "unsure"], ["1 of 1 pass", "2 errors", "1 as text"]),
        (["4", 5, float("nan"), 1e300], ["mean 4.5", "below the mean", "2 as text"]),
        (["rude", "kind", "kind", "rude", "kind", ["odd"]], ["", "3 kind", "2 rude"]),
    ],
)
def test_a_heading_sums_up_values_of_any_kind_and_its_links_give_the_rows_they_count(
    actor, listed, given_values, expected
):
    run = evaluate(actor, examples(actor, len(given_values)), quality=given_values)

    assert heading(listed(run)) == expected
    for link in listed(run)["columns"][0].links:
        rows = values(listed(run, score="quality", **{"is": link.kind}))
        if link.words == "below the mean":
            assert rows == (["0.5", "0.5", "0.2"] if len(rows) > 1 else ["4"])
        else:
            assert len(rows) == int(link.words.split()[0])


def test_values_about_several_documents_are_one_score_and_a_correction_of_one_leaves_the_others(actor, listed):
    [trace] = examples(actor, 1)
    run = evaluate(actor, [trace])
    chunks = [
        score(actor, trace, "relevant", value, run, metadata={"chunk_index": str(index)})
        for index, value in enumerate(["yes", "no", "no", "no"])
    ]
    assert values(listed(run)) == ["0.25"]
    assert "mean of 4" in listed(run)["text"]

    score(actor, trace, "relevant", "yes", source_type="HUMAN", overrides=chunks[1].eid)
    assert values(listed(run)) == ["0.5"]


def test_of_two_overrides_of_one_value_the_later_counts(actor, listed):
    [trace] = examples(actor, 1)
    run = evaluate(actor, [trace], quality=[0.1])
    wrong = trace.assessments.get()
    for value in (0.5, 0.9):
        score(actor, trace, "quality", value, overrides=wrong.eid)

    assert values(listed(run)) == values(listed()) == ["0.9"]


def test_a_value_that_equals_the_mean_is_not_below_it(actor, listed):
    run = evaluate(actor, examples(actor, 3), quality=[1 / 3, 2 / 3, 1])
    [below] = listed(run)["columns"][0].links

    assert len(listed(run, score="quality", **{"is": below.kind})["rows"]) == 1


def test_outside_of_an_evaluation_the_latest_value_counts(actor, listed):
    [trace] = examples(actor, 1)
    for value in (0.2, 0.9):
        score(actor, trace, "fluency", value)

    assert values(listed()) == ["0.9"]
    assert not listed(q="feedback.fluency < 0.5")["rows"]


def test_a_long_list_is_counted_only_so_far_and_then_gives_no_summary(actor, listed, monkeypatch):
    evaluate(actor, examples(actor, 5), correct=[True] * 5)
    monkeypatch.setattr(lists, "COUNTED", 2)
    monkeypatch.setattr(lists, "PAGE_SIZE", 1)

    assert heading(listed()) == ["", "failures"]
    assert "1 to 1 of over 2" in listed()["text"]
    assert "3 to 3 of over 4" in listed(page=3)["text"]
    assert "5 to 5 of 5" in listed(page=99)["text"]


_WRITES = st.tuples(
    st.sampled_from([True, "no", 0.5, "text", BROKEN, "delete"]),
    st.sampled_from(["HUMAN", "CODE"]),
    st.sampled_from([None, 0, 1]),
    st.integers(-3, 5),
)


@settings(max_examples=25)
@given(writes=st.lists(_WRITES, min_size=1, max_size=6))
def test_after_any_writes_a_name_has_one_current_score_from_a_valid_assessment(actor, writes):
    [trace] = examples(actor, 1)
    runs, made = [evaluate(actor, [trace]) for _ in range(2)], []
    for value, source, run, target in writes:
        other = made.pop(target) if 0 <= target < len(made) else ""
        if value == "delete":
            assessments.delete_assessment(actor, trace.eid, other)
        else:
            in_run = None if run is None else runs[run]
            made.append(score(actor, trace, "a", value, in_run, source_type=source, overrides=other).eid)

    valid = set(trace.assessments.filter(is_valid=True).values_list("pk", flat=True))
    assert trace.scores.filter(is_current=True).count() == bool(valid)
    assert set(trace.scores.values_list("assessment", flat=True)) <= valid


def test_verify_finds_a_score_that_its_feedback_does_not_give(actor):
    evaluate(actor, examples(actor, 2), correct=[True, False])
    assert not list(derived.scores())

    Score.objects.filter(outcome="fail").update(value=1)
    [finding] = derived.scores()
    assert "its score 'correct' is not what its feedback says" in finding
