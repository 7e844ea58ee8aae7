"""A version shows its own figures, and a request keeps what its reviewer saw."""

import json
import re

import pytest

from registry.evidence.comparison import DISPUTED, UNCLEAR_DATA
from registry.evidence.figures import figures_of
from registry.models import ReleaseRequest, RequestEvent, Version
from tests.support.pages import cells_of, html_of, query_count, submit, text_of
from tests.support.registry import register
from tests.support.releases import aliases, ask, assert_conflict, entries, protect, set_alias, status
from tests.support.runs import Run
from tracking.models import LoggedModelMetric
from web.numbers import MISSING


@pytest.fixture(autouse=True)
def model(api):
    api.post("registered-models/create", name="m")


def version_of(api, model_id):
    return Version.objects.get(public_id=register(api, source=f"models:/{model_id}")["id"])


def scored(api, value, *, status="FINISHED", **about):
    """Register the only model of a new run, with this score. Return the run."""
    run = Run(api)
    run.model_id = run.log_model()
    run.log(value, run.model_id, **about)
    run.end(status)
    run.version = version_of(api, run.model_id)
    return run


def shown(*versions):
    return [[(each.label, each.value, each.origin) for each in found.metrics] for found in figures_of(versions)]


def ask_for(api, number):
    """Ask to replace version 1 as the champion, and return the address of the request's page."""
    set_alias(api, 1)
    protect(api, alias="champion")
    return ReleaseRequest.objects.get(number=ask(api, alias="champion", version=number)).get_absolute_url()


def read(api):
    return api.get("release-requests/get", request_id=1)["release_request"]


def verdicts(api):
    return [(row["verdict"], row["reason"]) for row in read(api)["evidence"]["metrics"]]


@pytest.mark.parametrize("is_stored_by_0_1_0", [False, True])
def test_the_worse_of_two_models_in_a_run_is_worse_on_every_page(api, developer, is_stored_by_0_1_0):
    scored(api, 0.8)
    run = Run(api)
    run.log(0.4, first := run.log_model())
    run.log(0.97, second := run.log_model())
    run.log(0.99, second, key="recall")
    run.end()
    if is_stored_by_0_1_0:
        LoggedModelMetric.objects.update(is_copy=None, timestamp=1)
        LoggedModelMetric.objects.filter(logged_model__eid=second, value=0.4).delete()
    version = version_of(api, first)
    url, request_url = version.get_absolute_url(), ask_for(api, 2)

    for page in (url, f"{url}/performance", f"{url}/compare", f"{version.model.get_absolute_url()}/versions"):
        text = text_of(html_of(developer.get(page)))
        assert "0.4000" in text
        assert "0.97" not in text
        assert "0.99" not in text
    for page in (request_url, f"{url}/compare"):
        assert cells_of(developer.get(page))[1:] == [["accuracy", "0.8000", "0.4000", "worse -0.4"]]
    assert "without its run's recall" in text_of(html_of(developer.get(request_url)))
    assert verdicts(api) == [("worse", "")]
    assert shown(version_of(api, second)) == [[("accuracy", 0.97, "model"), ("recall", 0.99, "model")]]


def test_a_score_that_log_model_copied_from_another_model_is_not_shown(api):
    run = Run(api)
    run.log(0.4, first := run.log_model(), on="aaa")
    second = run.log_model()
    run.log(0.5, first, on="aaa")

    assert shown(version_of(api, first), version_of(api, second)) == [[("accuracy on dataset (aaa)", 0.5, "model")], []]


@pytest.mark.parametrize("to_all", [False, True])
@pytest.mark.parametrize("order", ["1A2B", "A1B2", "12AB", "AB12", "1A2B3C", "A1B2C3"])
def test_a_loop_that_names_no_model_never_shows_one_with_the_score_of_another(api, order, to_all):
    run = Run(api)
    for act in order:
        run.log_model() if act.isalpha() else run.log(int(act), to_all=to_all)

    found = shown(*(version_of(api, model_id) for model_id, _ in run.outputs))

    assert found == [
        [("accuracy", 1, "model")] if (order[:2], to_all) == ("A1", True) else [],
        *[[]] * (len(found) - 1),
    ]


@pytest.mark.parametrize(
    ("order", "scores"), [("AB-", [[], []]), ("A-B", [[1], []]), ("AB1", [[], [1]]), ("AB01", [[1], [1]])]
)
def test_one_value_after_several_models_is_not_taken_for_the_first_ones(api, order, scores):
    run = Run(api)
    for act in order:
        run.log_model() if act.isalpha() else run.log(1, None if act == "-" else run.outputs[int(act)][0])

    found = shown(*(version_of(api, model_id) for model_id, _ in run.outputs))

    assert [[value for _, value, _ in own] for own in found] == scores


def test_a_checkpoint_has_the_values_of_its_step(api):
    run = Run(api)
    for step in (1, 2, 3):
        run.log(step / 10, step=step)
        run.log_model(step)

    assert shown(version_of(api, run.outputs[1][0])) == [[("accuracy", 0.2, "model")]]


@pytest.mark.parametrize("model_first", [False, True])
def test_the_final_values_of_a_run_with_one_model_stand_in_and_say_so(api, developer, model_first):
    run = Run(api)
    model_id = model_first and run.log_model()
    for step in range(3):
        run.log(step / 10, step=step)
    version = version_of(api, model_id or run.log_model())

    assert shown(version) == [[("accuracy", 0.2, "run")]]
    assert "0.2000 from the run" in text_of(html_of(developer.get(version.get_absolute_url())))


@pytest.mark.parametrize("sign", ["nothing", "MLmodel", "history", "version", "overwritten", "scored"])
def test_the_values_of_a_run_do_not_stand_in_for_a_folder_if_there_is_another_model(api, sign):
    run_id = api.new_run(metrics={"accuracy": 0.97})
    for path in ("a/MLmodel", "a/metadata/MLmodel", "b/MLmodel" if sign == "MLmodel" else "b/w.txt"):
        api.upload(f"candidate:1/{path}", b"1")
    register(api, source=f"runs:/{run_id}/a")
    if sign == "history":
        described = {"artifact_path": "b", "flavors": {}, "run_id": run_id, "utc_time_created": ""}
        api.post("runs/log-model", run_id=run_id, model_json=json.dumps(described))
    elif sign == "scored":
        other = Run(api).log_model()
        api.post("runs/log-metric", run_id=run_id, key="accuracy", value=0.5, timestamp=2, model_id=other)
    elif sign == "overwritten":
        api.upload("candidate:1/a/MLmodel", b"2")
    register(api, source=f"runs:/{run_id}/{'b' if sign == 'version' else 'a'}")

    assert shown(Version.objects.get(number=1)) == [[("accuracy", 0.97, "run")] if sign == "nothing" else []]


def test_scores_on_two_unnamed_frames_are_both_kept_and_only_like_data_is_compared(api, developer):
    scored(api, 0.8, on="hard")
    run = scored(api, 0.7, on="hard")
    run.log(0.99, run.model_id, on="easy")
    only_easy = scored(api, 0.99, on="easy").version

    assert cells_of(developer.get(ask_for(api, 2)))[1:] == [
        ["accuracy on dataset (hard)", "0.8000", "0.7000", "worse -0.1"],
        ["accuracy on dataset (easy)", MISSING, "0.9900", MISSING],
    ]
    assert cells_of(developer.get(f"{only_easy.get_absolute_url()}/compare?with=1"))[1:] == [
        [
            "accuracy",
            "0.8000 on dataset (hard)",
            "0.9900 on dataset (easy)",
            f"{MISSING} No verdict: they were scored on different data",
        ]
    ]


@pytest.mark.parametrize(("test_data", "verdict"), [("same", "better"), ("other", "cannot say")])
def test_a_score_that_names_no_dataset_goes_by_those_of_its_run(api, test_data, verdict):
    for run, train, test in ((scored(api, 0.8), "march", "same"), (scored(api, 0.9), "april", test_data)):
        run.use(train, "training")
        run.use(test, "eval")
    ask_for(api, 2)

    assert verdicts(api)[0][0] == verdict


def test_scores_on_two_datasets_that_name_neither_give_no_verdict(api):
    for order in (("easy", "hard"), ("hard", "easy")):
        run = Run(api)
        model_id = run.log_model()
        for digest in order:
            run.use(digest, "eval")
            run.log(0.99 if digest == "easy" else 0.5)
        run.end()
        version_of(api, model_id)
    ask_for(api, 2)

    assert verdicts(api) == [("cannot say", UNCLEAR_DATA)]


def test_a_card_beside_a_logged_model_is_no_second_model(api):
    run = Run(api)
    run.log(0.9)
    run.log_model()
    api.upload("candidate:1/model/card.md", b"Card")
    register(api, source=f"runs:/{run.id}/model")

    assert shown(Version.objects.get()) == [[("accuracy", 0.9, "run")]]


@pytest.mark.parametrize(
    ("value", "about", "reason"),
    [
        (0.9, {"key": "zork"}, "higher or lower"),
        ("NaN", {}, "NaN"),
        ("Infinity", {}, "infinite"),
        (0.9, {"status": "RUNNING"}, "has not finished"),
        (0.9, {"status": "FAILED"}, "failed"),
    ],
)
def test_where_there_is_no_verdict_the_record_has_the_reason(api, reviewer, developer, value, about, reason):
    scored(api, 0.8, key=about.get("key", "accuracy"))
    scored(api, value, **about)
    url = ask_for(api, 2)

    reviewer.post("release-requests/reject", request_id=1)

    [(verdict, why)] = verdicts(api)
    assert verdict == "cannot say"
    assert reason in why
    *_, own, change = cells_of(developer.get(url))[1]
    assert f"No verdict: {why}" in change
    assert ("run failed" in own) == (reason == "failed")


def test_one_click_on_a_request_says_which_way_is_better(api, developer):
    scored(api, 0.8, key="zork")
    scored(api, 0.9, key="zork")
    url = ask_for(api, 2)
    action = re.search(r'action="([^"]+)"', html_of(developer.get(url)).partition("No verdict")[2])[1]

    response = developer.post(action, {"metric": "zork", "direction": "minimize", "next": url}, follow=True)

    assert cells_of(response)[1][3] == "worse +0.1"


@pytest.mark.parametrize("decision", ["approve", "reject", "withdraw"])
def test_a_closed_request_keeps_what_was_shown(api, maintainer, developer, decision):
    old, new = scored(api, 0.8), scored(api, 0.9)
    for number, value in ((1, "PASSED"), (2, "FAILED")):
        api.post("model-versions/set-tag", name="m", version=number, key="validation", value=value)
    url = ask_for(api, 2)
    waiting = read(api)
    assert "validation PASSED FAILED" in text_of(html_of(developer.get(url)))

    maintainer.post(f"release-requests/{decision}", request_id=1)
    old.log(0.95, old.model_id)
    new.log(0.1, new.model_id)
    api.post("model-versions/set-tag", name="m", version=2, key="validation", value="PASSED")
    api.delete("model-versions/delete", name="m", version=1 if decision == "approve" else 2)

    assert cells_of(developer.get(url))[1:] == [["accuracy", "0.8000", "0.9000", "better +0.1"]]
    for words in ("validation PASSED FAILED", old.version.digest, new.version.digest, "Later changes do not show"):
        assert words in text_of(html_of(developer.get(url)))
    assert (read(api)["evidence"], read(api)["evidence_id"]) == (waiting["evidence"], waiting["evidence_id"])


def test_the_api_tells_an_approver_what_changed_while_the_request_waited(api, reviewer):
    scored(api, 0.8)
    run = scored(api, 0.9)
    ask_for(api, 2)
    stale = read(api)["evidence_id"]
    run.log(0.1, run.model_id)

    told = reviewer.call("POST", "release-requests/approve", request_id=1)
    assert_conflict(told, "Version 2: the metric accuracy was 0.9, and is now 0.1.")
    assert_conflict(reviewer.call("POST", "release-requests/approve", request_id=1, evidence_id=stale), "has changed")
    assert aliases(api) == {"champion": 1}

    reviewer.post("release-requests/approve", request_id=1, evidence_id=read(api)["evidence_id"])
    assert verdicts(api) == [("worse", "")]
    assert [(each["kind"], each["author"]) for each in read(api)["events"]][1:] == [("APPROVED", "reviewer")]


def test_a_run_that_merely_finishes_does_not_hold_up_an_approval(api, reviewer):
    scored(api, 0.8)
    run = scored(api, 0.9, status="RUNNING")
    ask_for(api, 2)
    run.end()

    reviewer.post("release-requests/approve", request_id=1)

    assert verdicts(api) == [("better", "")]


def test_a_page_that_was_opened_before_a_change_cannot_approve(api, developer):
    scored(api, 0.8)
    scored(api, 0.9)
    url = ask_for(api, 2)
    opened = developer.get(url).context["shown"].evidence.id
    api.post("model-versions/set-tag", name="m", version=2, key="validation", value="FAILED")

    page = submit(developer, url, decision="approve", comment="Fine by me.", evidence_id=opened)

    for words in ("has changed since you read it", "the tag validation is new, “FAILED”", "Fine by me."):
        assert words in page
    assert status(api, 1) == "PENDING"
    assert f'name="evidence_id" value="{(now := read(api)["evidence_id"])}"' in page
    assert "between the request and the review" in submit(developer, url, decision="approve", evidence_id=now)


def test_a_request_that_was_closed_without_a_record_shows_no_figures(api, reviewer, developer):
    scored(api, 0.8)
    scored(api, 0.9)
    url = ask_for(api, 2)
    reviewer.post("release-requests/approve", request_id=1)
    RequestEvent.objects.all().delete()

    page = text_of(html_of(developer.get(url)))

    assert "stored no figures" in page
    assert "accuracy" not in page
    assert "w.txt Changed" in page
    assert "evidence" not in read(api)


def test_the_list_of_versions_takes_no_more_queries_for_more_versions(api, developer):
    url = f"{scored(api, 0.8).version.model.get_absolute_url()}/versions"
    few = query_count(developer, url)
    scored(api, 0.9)

    assert query_count(developer, url) == few


def test_a_second_person_who_asks_is_told_and_their_comment_is_kept(api, requester, developer):
    scored(api, 0.8)
    model_url = scored(api, 0.9).version.model.get_absolute_url()
    ask_for(api, 2)
    again = {"name": "m", "alias": "champion", "version": 2, "comment": "Needed for Monday."}

    replies = [requester.post("release-requests/create", **again) for _ in range(2)]
    page = submit(developer, f"{model_url}/requests/new?alias=champion", version=2, comment="Faster too.")

    assert [(each["already_waiting"], each["release_request"]["request_id"]) for each in replies] == [(True, 1)] * 2
    assert "has already asked for this" in page
    assert (page.count("Needed for Monday."), page.count("Faster too.")) == (1, 1)
    assert [each["action"] for each in entries(api)][-3:] == ["request.created", *["request.repeated"] * 2]


def test_an_approved_rollback_is_recorded_as_one(api, reviewer, developer):
    scored(api, 0.8)
    model_url = scored(api, 0.9).version.model.get_absolute_url()
    set_alias(api, 1)
    set_alias(api, 2)
    protect(api, alias="champion")
    asked = api.post("registered-models/roll-back", name="m", alias="champion")["release_request"]

    reviewer.post("release-requests/approve", request_id=1)

    assert (asked["rollback"], entries(api)[-1]["details"]["rollback"]) == (True, True)
    history = text_of(html_of(developer.get(f"{model_url}/history")))
    assert "Rolled @champion back from version 2 to version 1 , on request 1" in history


def test_a_removed_alias_can_be_rolled_back_and_a_deleted_holder_is_named(api, developer):
    scored(api, 0.8)
    model_url = scored(api, 0.9).version.model.get_absolute_url()
    for alias, number in (("champion", 1), ("champion", 2), ("canary", 2)):
        set_alias(api, number, alias)
    api.delete("registered-models/alias", name="m", alias="canary")
    api.delete("model-versions/delete", name="m", version=1)

    for tab in ("releases", "history"):
        page = text_of(html_of(developer.get(f"{model_url}/{tab}")))
        assert "Roll back to version 2 for @canary" in page
        assert "Version 1, which had it before, is in the trash" in page
    assert "Rolled @canary back" in submit(developer, f"{model_url}/aliases/roll_back", alias="canary", version=2)
    Version.objects.filter(number=1).delete()
    assert "Version 1, which had it before, was purged" in html_of(developer.get(f"{model_url}/releases"))


def test_opposite_directions_are_named_and_no_click_is_offered_that_would_not_help(api, developer):
    for value in (3, 5):
        run = scored(api, value, key="zork")
    url = ask_for(api, 2)
    for number, direction in ((0, "maximize"), (run.version.model.default_experiment.number, "minimize")):
        api.post(
            "experiments/set-experiment-tag", experiment_id=number, key="shortlist.direction.zork", value=direction
        )

    assert verdicts(api) == [("cannot say", DISPUTED)]
    assert "Higher is better" not in html_of(developer.get(url))


def test_a_leaderboard_goes_by_the_dataset_of_each_score_and_not_by_one_that_the_runs_share(api, developer):
    for own, accuracy, recall in (("bbb", 0.7, 0.5), ("ccc", 0.4, 0.6)):
        run = Run(api)
        model_id = run.log_model()
        for digest in ("aaa", own):
            run.use(digest, "eval")
        run.log(recall, model_id, key="recall", on="aaa")
        run.log(accuracy, model_id, on=own)
        run.end()
    pages = "/team/vision/-/ml"

    def text(path):
        return text_of(html_of(developer.get(f"{pages}/{path}")))

    assert "scored on different data" in text("experiments/0?objective=accuracy")
    assert "0.7000" not in text("experiments")
    assert "leads by 0.1" in text("experiments/0?objective=recall")
    assert text("candidates/compare?c=1&c=2").count("(best)") == 1


@pytest.mark.parametrize(("status", "is_told"), [("FAILED", True), ("FINISHED", False)])
def test_promoting_a_failed_candidate_says_that_it_failed(api, developer, status, is_told):
    scored(api, 0.99, status=status)

    assert ("This candidate failed." in html_of(developer.get("/team/vision/-/ml/candidates/1/promote"))) is is_told
