import pytest

from projects.actors import Actor
from projects.models import Role
from protocol import limits
from protocol.errors import PermissionDenied
from tests.support.pages import html_of, signed_in, text_of
from tests.support.reviews import ML, ReviewTab, human_answers, log, scored
from traces import records
from traces.definitions import label_inputs
from traces.models import Assessment, Score
from traces.services import assessments, reviews
from traces.services.label_schemas import create_label_schema, update_label_schema
from tracking.services import experiments

PAGE = f"{ML}/traces/a"


@pytest.fixture
def ada(project):
    return signed_in(project, Role.DEVELOPER, "ada")


@pytest.fixture
def bob(project):
    return signed_in(project, Role.MAINTAINER, "bob")


def current():
    return list(Score.objects.filter(is_current=True).values_list("name", "outcome", "is_corrected"))


def test_feedback_and_an_expectation_are_stored_under_the_account_whatever_else_is_sent(actor, ada):
    log(actor, "a")
    claims = {"source_id": "bob", "author": "bob"}

    saved = ReviewTab(ada, PAGE).answer(
        {"correct": " <b>No\r\nsource</b> "}, claims, correct="fail", expected_response="42"
    )

    assert human_answers() == [("ada", "correct", False, "<b>No\nsource</b>"), ("ada", "expected_response", "42", "")]
    assert dict(Assessment.objects.values_list("kind", "author")) == {"feedback": "ada", "expectation": "ada"}
    assert "Saved: correct (fail), expected_response." in saved.text
    assert "<b>No" not in saved.text


@pytest.mark.parametrize(
    ("type", "typed", "value"),
    [
        ("feedback:verdict", " Yes ", True),
        ("feedback:verdict", "FAIL", False),
        ("feedback:number", " 4 ", 4),
        ("feedback:number", "\N{MINUS SIGN}.5", -0.5),
        ("feedback:text", "too\r\nlong", "too\nlong"),
        ("expectation:text", "[1]", "[1]"),
        ("expectation:json", '["Paris", 1]', ["Paris", 1]),
    ],
)
def test_a_new_name_takes_any_type_and_is_then_offered_on_other_traces(actor, ada, bob, type, typed, value):
    log(actor, "a")
    log(actor, "b")

    ReviewTab(ada, PAGE).add(" tone ", type, typed)

    [(_, name, stored, _)] = human_answers()
    assert (name, repr(stored)) == ("tone", repr(value))
    assert f"tone {type}" in [
        f"{each.name} {each.kind}:{each.type}" for each in ReviewTab(bob, f"{ML}/traces/b").questions
    ]
    assert "You changed no answer" in ReviewTab(ada, PAGE).send().text


@pytest.mark.parametrize(
    ("name", "type", "typed", "message"),
    [
        ("n", "feedback:number", "0,5", "with a point for decimals"),
        ("n", "feedback:number", "good", "Write a number, such as"),
        ("n", "feedback:number", "nan", "Write a number from"),
        ("n", "feedback:number", "9" * 400, "Write a number from"),
        ("n", "feedback:verdict", "maybe", "Write pass or fail"),
        ("n", "expectation:json", "[1,", "not valid JSON"),
        ("n", "expectation:json", "null", "cannot be null"),
        ("n", "expectation:json", "[" * 200 + "]" * 200, "levels deep"),
        ("n", "feedback:text", "x" * (limits.REVIEW_TEXT + 1), "At most 50,000"),
        ("n", "feedback:text", "\0", "Null characters"),
        ("n", "feedback:text", "", "Fill this in"),
        ("n", "issue:text", "x", "Select a valid choice"),
        ("", "feedback:text", "x", "Fill this in"),
        ("a\tb", "feedback:text", "x", "invisible character"),
        ("n" * 300, "feedback:text", "x", "250"),
        ("Correct", "feedback:text", "x", "correct is asked above"),
    ],
    ids=lambda text: repr(text[:20]),
)
def test_a_mistake_is_named_and_saves_nothing_and_keeps_what_was_typed(actor, ada, name, type, typed, message):
    log(actor, "a")
    new = {"new_name": name, "new_type": type, "new_answer": typed}

    page = html_of(ReviewTab(ada, PAGE).answer({"correct": "My long reason"}, new, correct="pass"))

    assert message in text_of(page)
    assert "My long reason</textarea>" in page
    assert human_answers() == []


def test_a_reason_needs_an_answer_and_a_damaged_form_is_refused(actor, ada):
    log(actor, "a")
    assert "Give an answer to go with" in ReviewTab(ada, PAGE).answer({"correct": "Hm"}).text
    assert "damaged" in html_of(ReviewTab(ada, PAGE).send(asked="x"), 400)


@pytest.mark.parametrize(("wrong", "right"), [(False, True), ("no", "yes"), ("fail", "pass")])
def test_a_correction_overrides_the_scorer_in_its_words_until_it_is_withdrawn(actor, ada, wrong, right):
    log(actor, "a", assessments=[scored("correct", wrong, assessment_id="judge", span_id="a" * 16)])

    ReviewTab(ada, PAGE).answer(correct="pass")
    ReviewTab(ada, PAGE).answer({"correct": "It is in the atlas."})

    own = Assessment.objects.get(is_valid=True)
    assert (own.value, own.overrides, own.span_eid, own.rationale) == (right, "judge", "a" * 16, "It is in the atlas.")
    assert current() == [("correct", "pass", True)]
    assert "correct withdrawn" in ReviewTab(ada, PAGE).answer(correct="").text
    assert Assessment.objects.get().is_valid
    assert current() == [("correct", "fail", False)]


def test_a_scorers_error_and_a_value_for_each_document_can_be_answered(actor, ada):
    chunks = [scored("relevant", "no", metadata={"chunk_index": str(n)}) for n in range(3)]
    log(actor, "a", assessments=[scored("judge", None, error={"error_code": "TIMEOUT"}), *chunks])

    ReviewTab(ada, PAGE).answer(judge="fail", relevant="pass")

    assert sorted(current()) == [("judge", "fail", True), ("relevant", "pass", True)]


def test_each_person_changes_and_withdraws_only_their_own(actor, ada, bob):
    log(actor, "a", assessments=[scored("correct", False, assessment_id="judge")])
    ReviewTab(ada, PAGE).answer(correct="pass")
    adas = Assessment.objects.get(source_id="ada").eid
    assert "/withdraw" not in html_of(bob.get(PAGE))

    ReviewTab(bob, PAGE).answer(correct="fail")

    assert human_answers() == [("ada", "correct", True, ""), ("bob", "correct", False, "")]
    assert current() == [("correct", "fail", True)]
    for eid in (adas, "judge"):
        assert "only your own" in html_of(bob.post(f"{PAGE}/assessments/{eid}/withdraw"), 403)
    assert "is withdrawn" in ada.post(f"{PAGE}/assessments/{adas}/withdraw", follow=True).text
    assert "nothing was done" in ada.post(f"{PAGE}/assessments/{adas}/withdraw", follow=True).text
    assert human_answers() == [("bob", "correct", False, "")]
    assert not Assessment.objects.get(eid="judge").is_valid


def test_feedback_that_a_client_logs_in_anothers_name_is_not_theirs(actor, ada):
    log(actor, "a", assessments=[scored("correct", False, source_type="HUMAN", source_id="ada")])

    page = html_of(ada.get(PAGE))
    ReviewTab(ada, PAGE).answer(correct="pass")

    assert f"Human (ada), logged by {actor.name}" in page
    assert "/withdraw" not in page
    assert Assessment.objects.count() == 2


def test_a_double_click_answers_once(actor, ada):
    log(actor, "a")
    tab = ReviewTab(ada, PAGE)
    tab.answer(correct="pass")
    first = Assessment.objects.get().eid
    tab.answer(correct="pass")

    assert Assessment.objects.get().eid == first


def test_two_tabs_keep_each_others_answers_and_a_clash_is_asked_about(actor, ada):
    log(actor, "a")
    first, second, third = (ReviewTab(ada, PAGE) for _ in range(3))

    first.answer(correct="pass")
    second.answer(expected_response="Lima")
    clash = third.answer(correct="fail")

    assert "changed after you opened the form" in clash.text
    assert human_answers() == [("ada", "correct", True, ""), ("ada", "expected_response", "Lima", "")]


def test_a_reason_is_not_lost_when_another_tab_withdrew_its_answer(actor, ada):
    log(actor, "a")
    ReviewTab(ada, PAGE).answer(correct="pass")
    stale = ReviewTab(ada, PAGE)
    ReviewTab(ada, PAGE).answer(correct="")

    stale.answer({"correct": "Checked."})

    assert human_answers() == [("ada", "correct", True, "Checked.")]


def test_an_answer_keeps_its_question_when_a_scorer_adds_names_meanwhile(actor, ada):
    log(actor, "a")
    tab = ReviewTab(ada, PAGE)
    assessments.log_assessment(actor, "a", scored("accuracy", 0.5))

    tab.answer(correct="pass")

    assert human_answers() == [("ada", "correct", True, "")]


def test_an_answer_too_long_for_the_form_is_left_alone(actor, ada):
    log(actor, "a")
    essay = "x" * (limits.REVIEW_TEXT + 1)
    reviews.answer(Actor(actor.project, Role.DEVELOPER, "ada"), "a", "expectation", "essay", essay)

    ReviewTab(ada, PAGE).answer(correct="pass")

    assert human_answers() == [("ada", "correct", True, ""), ("ada", "essay", essay, "")]


def test_a_reporter_reads_answers_and_gives_none(actor, project):
    log(actor, "a", assessments=[scored("correct", False)])
    reporter = signed_in(project, Role.REPORTER)

    page = html_of(reporter.get(PAGE))

    assert ("correct" in page, "Your review" in page, "Override" in page) == (True, False, False)
    assert "/review" not in html_of(reporter.get(f"{ML}/experiments/0/traces"))
    with pytest.raises(PermissionDenied):
        reviews.answer(Actor(project, Role.REPORTER, "reporter"), "a", "feedback", "correct", True)


def test_nothing_is_saved_in_the_trash(actor, ada):
    experiment = experiments.create_experiment(actor, "old")
    experiment.traces.add(log(actor, "a"))
    tab = ReviewTab(ada, PAGE)
    experiments.delete_experiment(actor, experiment)

    assert "so nothing was changed" in tab.answer(correct="pass").text
    assert "Your review" not in html_of(ada.get(PAGE))
    assert human_answers() == []


@pytest.mark.parametrize(
    ("cost", "unpriced", "shown"),
    [
        ('{"total_cost": 0.00021}', None, "Cost $0.00021 "),
        ('{"total_cost": 0}', None, "Cost $0 "),
        ('{"total_cost": 1.5}', "2", "Cost ≥ $1.50 "),
        ('{"total_cost": 0}', "1", "Cost unknown "),
        (None, "1", "Cost unknown "),
    ],
)
def test_a_cost_with_unpriced_calls_is_a_lower_bound_or_unknown(actor, ada, cost, unpriced, shown):
    trace = log(actor, "a")
    for key, value in {records.TRACE_COST: cost, "shortlist.trace.unpricedCalls": unpriced}.items():
        if value:
            trace.metadata.create(key=key, value=value)

    assert shown in text_of(html_of(ada.get(PAGE)))


def test_label_schemas_are_asked_and_their_options_and_bounds_hold(actor, ada):
    experiment = log(actor, "a").experiment
    for name, answer in {
        "tone": label_inputs.Categorical(["<b>warm", "cold"]),
        "topics": label_inputs.Categorical(["wine", "food"], multi_select=True),
        "stars": label_inputs.Numeric(1, 5),
        "safe": label_inputs.PassFail("Harmless", "Harmful"),
    }.items():
        create_label_schema(actor, experiment, name, "feedback", answer, instruction=f"Judge the {name}.")

    page = html_of(ada.get(PAGE))
    assert all(words in text_of(page) for words in ("Judge the tone.", "<b>warm", "Harmless"))
    assert "<b>warm" not in page
    assert '<option value="tone">' in html_of(ada.get(f"{ML}/experiments/0/traces/review"))
    assert "Write at most 5." in ReviewTab(ada, PAGE).answer(stars="6").text
    assert "cars is not one of" in ReviewTab(ada, PAGE).answer(topics=["cars"]).text
    assert human_answers() == []

    ReviewTab(ada, PAGE).answer(tone="<b>warm", topics=["wine"], stars="5", safe="fail")
    stored = {name: value for _, name, value, _ in human_answers()}
    assert stored == {"tone": "<b>warm", "topics": ["wine"], "stars": 5, "safe": False}
    assert 'placeholder="A number from 1 up to 5"' in page


def test_a_choice_of_several_has_boxes_whose_ticks_two_tabs_both_keep(actor, ada):
    topics = label_inputs.Categorical(["wine", "food", "cars"], multi_select=True)
    create_label_schema(actor, log(actor, "a").experiment, "topics", "expectation", topics, enable_comment=True)
    assert "topics expectation wine food cars" in text_of(html_of(ada.get(PAGE)))
    assert "Give an answer to go with the reason." in ReviewTab(ada, PAGE).answer({"topics": "Why"}).text

    ReviewTab(ada, PAGE).answer(topics=["wine"])
    first, second = ReviewTab(ada, PAGE), ReviewTab(ada, PAGE)
    first.answer(topics=["wine", "food"])
    second.answer(topics=["cars"])
    assert human_answers() == [("ada", "topics", ["food", "cars"], "")]
    assert "You changed no answer" in ReviewTab(ada, PAGE).answer().text

    ReviewTab(ada, PAGE).answer(topics=[])
    assert human_answers() == []


def test_a_label_schema_without_comments_takes_no_reason_but_shows_one_that_was_given(actor, ada):
    experiment = log(actor, "a").experiment
    schema = create_label_schema(actor, experiment, "safe", "feedback", label_inputs.PassFail("Yes", "No"))
    assert "Reason for safe" not in html_of(ada.get(PAGE))
    ReviewTab(ada, PAGE).answer({"safe": "Sent anyway"}, safe="pass")
    assert human_answers() == [("ada", "safe", True, "")]

    update_label_schema(actor, schema.eid, enable_comment=True)
    ReviewTab(ada, PAGE).answer({"safe": "Harmless"})
    update_label_schema(actor, schema.eid, enable_comment=False)
    assert "Reason for safe" in html_of(ada.get(PAGE))
    ReviewTab(ada, PAGE).answer(safe="fail")
    assert human_answers() == [("ada", "safe", False, "Harmless")]
