import math

import pytest

from projects.models import Role
from tests.support.evaluations import BROKEN, evaluate, example, examples, score
from tests.support.pages import html_of, query_count, signed_in, text_of
from traces import records
from traces.evaluations.changes import change_of
from traces.evaluations.comparison import Comparison
from tracking.leaderboard.directions import Directions

ML = "/team/vision/-/ml"


def compared(before, after, directions=None):
    return Comparison(before, after, directions or Directions())


def chat(question, system, template="{}"):
    messages = [{"role": "system", "content": system}] * bool(system)
    return {"model": "small", "messages": [*messages, {"role": "user", "content": template.format(question)}]}


@pytest.mark.parametrize(
    ("before", "after", "direction", "verdict", "reason"),
    [
        ([0] * 8, [1] * 7 + [0], True, "better", ""),
        ([0] * 8, [1] * 7 + [0], False, "worse", ""),
        ([0] * 8, [1] * 7 + [0], None, "", "which way"),
        ([0, 0, 0], [1, 1, 1], True, "within noise", ""),
        ([0.1 + 0.2, 2], [0.3, 2], None, "the same", ""),
        ([1, 2], [3, 4], True, "", "too few"),
        ([1, 2, 3, 4, 5, 6], [3, 4, 5, 6, 7, 8], True, "better", ""),
        # The scorer failed on all that passed before, so the rest says nothing.
        ([0] * 8 + [1] * 8, [1] * 8 + [None] * 8, True, "", "without a value"),
        ([0] * 30 + [1], [1] * 30 + [None], True, "better", ""),
        ([1] * 20, [1] + [None] * 19, True, "", "without a value"),
        ([5] * 20, [5] * 19 + [None], True, "", "without a value"),
        ([1, None], [None, 1], True, "", "no example"),
    ],
)
def test_a_verdict_is_given_only_where_the_examples_bear_it_out(before, after, direction, verdict, reason):
    change = change_of("a", before, after, direction)
    assert (change.verdict, reason in change.reason, bool(change.reason)) == (verdict, True, not verdict)


def test_examples_are_paired_by_their_inputs_in_any_order_and_regressions_come_first(actor):
    old = [example(actor, {"q": name, "n": 1}) for name in "abcdef"] + [example(actor, {"q": "dropped"})]
    new = [example(actor, {"n": 1, "q": name}) for name in "fedcba"] + [example(actor, {"q": "new"})]
    before = evaluate(actor, old, correct=[True, False, True, True, True, True, True], fluency=[1, 1, 5, 5, 3, 3, 3])
    after = evaluate(actor, new, correct=[True, BROKEN, False, True, True, True, True], fluency=[3, 3, 1, 4, 1, 1, 3])

    comparison = compared(before, after)

    assert [(kind, each.before, each.after) for kind, each in comparison.examples()] == [
        ("worse", [old[3].pk], [new[2].pk]),
        ("worse", [old[2].pk], [new[3].pk]),
        ("unscored", [old[4].pk], [new[1].pk]),
        ("better", [old[1].pk], [new[4].pk]),
        ("same", [old[5].pk], [new[0].pk]),
        ("same", [old[0].pk], [new[5].pk]),
        ("dropped", [old[6].pk], []),
        ("new", [], [new[6].pk]),
    ]
    assert [kind for kind, _ in comparison.examples("correct")].count("worse") == 1
    correct, fluency = comparison.result().scores
    assert (correct.pairs, correct.before, correct.after, correct.lost) == (5, 0.8, 0.8, 1)
    assert (fluency.before, fluency.after, fluency.fell, fluency.rose) == (3, 13 / 6, 2, 0)


@pytest.mark.parametrize(("template", "kept"), [("{}", 10**6), ("Answer in one word.\nQuestion:{}\nAnswer:", 200)])
def test_traces_that_begin_with_the_prompt_are_paired_by_what_varies(actor, monkeypatch, template, kept):
    monkeypatch.setattr("traces.evaluations.reading.KEPT_CHARS", kept)
    questions = ["What is 1?", "What is 11?", "What is 12?"]
    old = [example(actor, chat(each, "", "Tell me: {}")) for each in questions]
    new = [example(actor, chat(each, "Be brief.", template)) for each in reversed(questions)]

    comparison = compared(evaluate(actor, old, ok=[1, 0, 0]), evaluate(actor, new, ok=[0, 0, 1]))

    assert comparison.result().by_varying_parts
    assert sorted(each for _, each in comparison.examples()) == [
        ([one.pk], [other.pk]) for one, other in zip(old, reversed(new), strict=True)
    ]


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        (["Item 1", "Item 2"], ["Item 11", "Item 12"], {"dropped": 2, "new": 2}),
        (["Red?"], ["White?"], {"dropped": 1, "new": 1}),
        (["Both", "Old 1", "Old 2"], ["Both", "New 1", "New 2"], {"same": 1, "dropped": 2, "new": 2}),
        ([None, None], [None, None], {"dropped": 2, "new": 2}),
    ],
)
def test_other_examples_are_not_paired(actor, old, new, counts):
    runs = [
        evaluate(actor, [example(actor, each and {"q": each}) for each in own], ok=[True] * len(own))
        for own in (old, new)
    ]
    assert compared(*runs).result().counts == counts


def test_a_repeated_example_counts_once_and_one_that_expects_another_answer_not_at_all(actor):
    old = [example(actor, {"q": q}, expected=e) for q, e in (("a", "x"), ("a", "x"), ("b", "y"), ("c", None))]
    new = [example(actor, {"q": q}, expected=e) for q, e in (("a", "x"), ("b", "changed"), ("c", "z"))]

    result = compared(evaluate(actor, old, ok=[True, False, True, True]), evaluate(actor, new, ok=[True] * 3)).result()

    assert result.counts == {"better": 1, "same": 1, "expectations": 1}
    assert (result.scores[0].pairs, result.scores[0].before) == (2, 0.75)


def test_directions_come_from_passes_names_and_choices(actor):
    traces = examples(actor, 1)
    values = {"polite": ("no", "yes"), "toxicity": (False, True), "latency": (1, 2), "stars": (1, 2), "words": (1, 2)}
    before, after = (evaluate(actor, traces, **{name: [v[side]] for name, v in values.items()}) for side in (0, 1))

    result = compared(before, after, Directions().choosing("words/mean", False)).result()

    found = {each.name: each.higher_is_better for each in result.scores}
    assert found == {"polite": True, "toxicity": None, "latency": False, "stars": None, "words": False}


def test_cost_and_latency_are_compared_where_they_are_known_and_a_running_evaluation_gets_no_verdict(actor):
    def costing(number, cost, duration_ms):
        metadata = {records.TRACE_COST: f'{{"total_cost": {cost}}}'}
        return example(actor, {"q": number}, duration_ms=duration_ms, metadata=metadata)

    old = [costing(number, 0.01, 100) for number in range(8)]
    new = [costing(number, 0.02, 50 + number) for number in range(7)]
    new.append(costing(7, 0.0001, 57))
    new[-1].metadata.create(key=records.UNPRICED_CALLS, value="1")
    before, after = (evaluate(actor, each, ok=[True] * 8) for each in (old, new))

    latency, cost = compared(before, after).result().usage
    assert (latency.before, latency.after, latency.verdict) == (100, 53.5, "better")
    assert (cost.pairs, cost.lost, cost.verdict) == (7, 1, "worse")
    assert math.isclose(cost.after, 0.02)

    running = evaluate(actor, new, status="RUNNING", ok=[True] * 8)
    assert {each.verdict for each in compared(before, running).result().usage} == {""}


def test_the_page_shows_the_changes_and_each_output_as_a_diff_of_text(actor, project):
    old = [example(actor, {"q": f"<b>{n}"}, "It is <i>Paris today") for n in range(3)]
    new = [example(actor, {"q": f"<b>{n}"}, "It is <i>Rome today") for n in range(3)]
    before = evaluate(actor, old, "first", **{"<s>ok": [True, True, False]})
    after = evaluate(actor, new, "second", **{"<s>ok": [False, False, False]})
    score(actor, new[0], "<s>ok", True, source_type="HUMAN")
    client, url = signed_in(project, Role.GUEST), f"{ML}/candidates/{after.iid}/traces/compare"

    page = html_of(client.get(url))

    assert "<s>ok 66.7% 33.3% \N{MINUS SIGN}33.3 points" in text_of(page)
    assert page.count("&lt;i&gt;<del>Paris</del><ins>Rome</ins> today") == 3
    assert not any(tag in page for tag in ("<s>", "<b>1", "<i>Paris"))
    [worse] = client.get(url, {"with": before.iid, "show": "worse"}).context["examples"]
    assert [trace for _, trace, _ in worse.traces] == [old[1], new[1]]
    assert f'action="{url}"' in html_of(client.get(url.removesuffix("/compare")))
    assert f"{url}?with={before.iid}" in html_of(client.get(f"{ML}/candidates/compare?c={before.iid}&c={after.iid}"))
    assert client.get(url, {"with": "x"}).status_code == 404

    few = query_count(client, url)
    more = evaluate(actor, new + examples(actor, 5), **{"<s>ok": [True] * 8})
    assert query_count(client, f"{ML}/candidates/{more.iid}/traces/compare?with={before.iid}") <= few + 1


def test_a_row_says_how_many_examples_are_in_neither_mean_and_small_costs_keep_their_digits(actor, project):
    before, after = (
        evaluate(actor, examples(actor, 3, metadata={records.TRACE_COST: cost}), good=[True, BROKEN, BROKEN])
        for cost in ('{"total_cost": 2e-7}', '{"total_cost": 3e-7}')
    )
    url = f"/{project.path}/-/ml/candidates/{after.iid}/traces/compare?with={before.iid}"
    text = text_of(html_of(signed_in(project, Role.GUEST).get(url)))

    assert "0 fell, 0 rose 2 with no value in either" in text
    assert "Cost $0.0000002 $0.0000003 +$0.0000001" in text


def test_tokens_and_cost_are_read_as_on_every_other_page(actor):
    parts = {records.TRACE_COST: '{"input_cost": 1, "output_cost": 2}', records.TRACE_USAGE: '{"input_tokens": 5}'}
    bare = {records.TRACE_COST: "4", records.TRACE_USAGE: '{"total_tokens": 7, "other": NaN}'}
    old, new = (examples(actor, 2, metadata=each) for each in (parts, bare))
    new[0].metadata.create(key=records.TOKENLESS_CALLS, value="1")

    _, tokens, cost = compared(*(evaluate(actor, each, ok=[True] * 2) for each in (old, new))).result().usage

    assert (tokens.before, tokens.after, tokens.lost) == (5, 7, 1)
    assert (cost.before, cost.after, cost.lost) == (3, 4, 0)


def test_inputs_that_are_not_finite_are_paired_only_with_their_like(actor):
    old = [example(actor, {"q": "a", "top": top}) for top in (math.nan, math.inf)]
    new = [example(actor, {"top": top, "q": "a"}) for top in (math.nan, None)]

    result = compared(*(evaluate(actor, each, ok=[True] * 2) for each in (old, new))).result()

    assert result.counts == {"same": 1, "dropped": 1, "new": 1}


def test_a_trace_that_one_run_scored_twice_counts_with_the_mean_and_the_pages_say_so(actor, project):
    traces = examples(actor, 2)
    once, twice = (evaluate(actor, traces, correct=[False] * 2, short=[True] * 2) for _ in range(2))
    score(actor, traces[0], "correct", True, twice, span_id="a" * 16)
    client, said = signed_in(project, Role.GUEST), "several values of correct in one run, and count with their mean"

    assert compared(once, twice).result().scores[0].after == 0.25
    for page, is_said in (
        (f"{twice.iid}/traces", True),
        (f"{once.iid}/traces/compare", True),
        (f"{once.iid}/traces", False),
    ):
        assert (said in text_of(html_of(client.get(f"{ML}/candidates/{page}")))) == is_said
