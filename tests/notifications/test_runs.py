"""What people are told of runs, and when."""

import json
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta

import pytest

from notifications.models import Channel, Delivery, Topic
from notifications.services import inboxes
from projects.models import Feature, Role
from projects.services import features, members, tokens
from tests.support.api import Api
from tests.support.notifications import after, run_jobs, titles, wait
from tests.support.pages import person
from tests.support.releases import api_as
from tests.support.webhooks import make_webhook
from tracking import jobs
from tracking.models import Candidate, RunEvent
from tracking.services import candidates, notices, run_news, watching
from tracking.silence import find_silent


@pytest.fixture
def ada(actor):
    return api_as(actor, "ada")


def start(api, name="trial", **tags):
    tags = [{"key": key, "value": value} for key, value in tags.items()]
    return api.post("runs/create", experiment_id="0", run_name=name, tags=tags)["run"]["info"]["run_id"]


def end(api, run, status="FINISHED", **more):
    api.post("runs/update", run_id=run, status=status, **more)


def log(api, run, key="loss", value=1, step=0):
    api.post("runs/log-metric", run_id=run, key=key, value=value, timestamp=step, step=step)


def log_steadily(api, run, times, **pause):
    for step in range(times):
        log(api, run, step=step)
        run_jobs()
        after(**pause)


@pytest.mark.parametrize(
    ("status", "told"),
    [("FINISHED", ["Default: trial finished"]), ("FAILED", ["Default: trial failed"]), ("KILLED", [])],
)
def test_its_author_hears_once_how_a_run_ended(actor, ada, status, told):
    other = person(actor, Role.OWNER)
    end(ada, run := start(ada), status)
    run_jobs()
    assert titles(ada.user) == []
    after(minutes=1)
    end(ada, run, status)
    end(ada, run, status, run_name="renamed")
    after(minutes=1)
    assert (titles(ada.user), titles(other)) == (told, [])
    assert [each.get_absolute_url() for each in ada.user.inbox.all()] == ["/team/vision/-/ml/candidates/1"] * len(told)


def test_a_sweep_of_500_runs_over_hours_is_one_message(actor, ada):
    make_webhook(actor, events=[], topics=Topic.values)
    author = replace(actor, name="ada")
    experiment = actor.project.experiments.get()
    for _ in range(10):
        runs = [candidates.create_candidate(author, experiment) for _ in range(50)]
        after(minutes=20)
        for run in runs:
            candidates.update_candidate(author, run.eid, status="FINISHED")
        run_jobs()
    after(minutes=1)
    assert titles(ada.user) == ["Default: 500 finished"]
    assert ada.user.inbox.get().get_absolute_url() == "/team/vision/-/ml/experiments/0"
    data = json.loads(Delivery.objects.get().body)["data"]
    assert {each["run_id"] for each in data["items"]} == set(Candidate.objects.values_list("eid", flat=True))
    assert not RunEvent.objects.exists()


def test_a_failure_in_a_long_sweep_is_told_soon_and_the_next_ones_with_the_rest(ada):
    runs = [start(ada, f"trial{n}") for n in range(4)]
    end(ada, runs[0])
    end(ada, runs[1], "FAILED")
    after(minutes=3)
    assert titles(ada.user) == ["Default: trial1 failed"]
    end(ada, runs[2], "FAILED")
    after(minutes=10)
    end(ada, runs[3])
    after(minutes=1)
    assert titles(ada.user) == ["Default: trial1 failed", "Default: 1 failed, 2 finished"]
    assert ada.user.inbox.latest("pk").lines == ["trial2 failed.", "trial0 finished.", "trial3 finished."]


def test_a_long_run_from_before_holds_up_no_news(ada):
    long = start(ada, "long")
    wait(minutes=30)
    log(ada, long)
    end(ada, start(ada, "short"))
    after(minutes=1)
    assert titles(ada.user) == ["Default: short finished"]


def test_a_project_tokens_runs_are_its_holders_and_watchers_hear_of_all(actor, ada):
    holder, watcher = person(actor, Role.MAINTAINER), person(actor, Role.GUEST)
    inboxes.choose(watcher, {}, [actor.project])
    ci = Api.in_process(actor.project.pk, tokens.create_project_token(replace(actor, user_id=holder.pk), name="ci")[1])
    end(ci, start(ci, "nightly"))
    end(ada, start(ada, "own"))
    after(minutes=1)
    assert (titles(holder), titles(ada.user)) == (["Default: nightly finished"], ["Default: own finished"])
    assert titles(watcher) == ["Default: nightly finished", "Default: own finished"]


def test_people_get_only_the_topics_that_they_chose(ada):
    inboxes.choose(ada.user, {Topic.RUN_FINISHED: Channel.NONE})
    end(ada, start(ada, "good"))
    end(ada, start(ada, "bad"), "FAILED")
    after(minutes=1)
    assert titles(ada.user) == ["Default: bad failed"]


@pytest.mark.parametrize(
    "lose",
    [
        lambda actor, user, run: members.remove_member(actor, user),
        lambda actor, user, run: type(user).objects.update(is_active=False),
        lambda actor, user, run: features.set_project_feature(actor, Feature.TRACKING, enabled=False),
        lambda actor, user, run: candidates.delete_candidate(actor, run),
    ],
)
def test_nobody_hears_of_what_they_cannot_read(actor, ada, lose):
    inboxes.choose(ada.user, {}, [actor.project])
    end(ada, run := start(ada), "FAILED")
    lose(actor, ada.user, run)
    after(minutes=1)
    assert titles(ada.user) == []


def test_a_loss_that_went_nan_is_told_once_and_no_other_nan_is(ada):
    run = start(ada)
    for key in "loss", "precision", "system/gpu_0_error", "lr":
        log(ada, run, key, 1 if key == "loss" else "NaN")
    after(minutes=1)
    after(minutes=1)
    assert titles(ada.user) == []
    for step in 7, 8:
        log(ada, run, value="NaN", step=step)
        run_jobs()
        after(minutes=1)
    assert [(each.title, each.lines) for each in ada.user.inbox.all()] == [
        ("Default: trial went NaN", ["loss is NaN at step 7."])
    ]


def test_a_run_that_ends_on_nan_between_two_looks_is_no_plain_success(ada):
    log(ada, run := start(ada), "val_rmse", "NaN")
    end(ada, run)
    after(minutes=1)
    assert titles(ada.user) == ["Default: 1 went NaN, 1 finished"]


def test_an_alert_is_told(actor, ada):
    notices.raise_alert(actor, start(ada), "Low\naccuracy", "It is 0.1", "warning")
    after(minutes=1)
    assert (ada.user.inbox.get().title, ada.user.inbox.get().lines) == (
        "Default: trial raised an alert",
        ["Low accuracy: It is 0.1"],
    )


def test_lost_heartbeats_are_told_within_minutes_and_once_for_each_silence(actor, ada):
    run = start(ada)
    for told in 1, 2:
        candidates.record_heartbeat(actor, run)
        after(minutes=4)
        after(seconds=40)
        assert len(titles(ada.user)) == told - 1
        for _ in range(3):
            after(seconds=40)
        after(hours=2)
        assert titles(ada.user) == ["Default: trial seems to have died"] * told


def test_a_steady_run_that_stops_is_told_within_minutes(ada):
    log_steadily(ada, start(ada), 8, seconds=15)
    after(minutes=9)
    assert not find_silent(Candidate.objects.all())
    after(minutes=1)
    after(minutes=1)
    assert titles(ada.user) == ["Default: trial seems to have died"]
    assert find_silent(Candidate.objects.all())


def test_a_slow_epoch_raises_no_alarm_until_three_are_missed(ada):
    log_steadily(ada, start(ada), 8, hours=2)
    after(hours=3)
    assert not find_silent(Candidate.objects.all())
    after(minutes=1)
    assert titles(ada.user) == []
    after(hours=2)
    after(minutes=1)
    assert titles(ada.user) == ["Default: trial seems to have died"]


def test_a_pause_that_an_earlier_run_lived_through_raises_no_alarm(ada):
    log_steadily(ada, earlier := start(ada), 2, minutes=25)
    end(ada, earlier, "KILLED")
    log_steadily(ada, start(ada), 8, seconds=15)
    after(minutes=30)
    after(minutes=1)
    assert titles(ada.user) == []


def test_without_a_heartbeat_or_a_pace_there_is_no_verdict(ada):
    log_steadily(ada, start(ada), 2, seconds=15)
    after(days=1)
    after(minutes=1)
    assert titles(ada.user) == []


def test_a_run_that_comes_back_before_anyone_was_told_is_not_told_of(actor, ada):
    candidates.record_heartbeat(actor, run := start(ada))
    after(minutes=6)
    wait(seconds=20)
    candidates.record_heartbeat(actor, run)
    after(minutes=1)
    assert (titles(ada.user), RunEvent.objects.count()) == ([], 1)


def test_neither_the_servers_own_absence_nor_a_restore_is_taken_for_deaths(actor, ada):
    candidates.record_heartbeat(actor, start(ada))
    wait(hours=1)
    run_jobs(awake_for=timedelta(minutes=4))
    assert not RunEvent.objects.exists()
    watching.forget_after_restore()
    after(minutes=1)
    after(minutes=1)
    assert titles(ada.user) == []


def test_the_days_until_a_run_is_resumed_are_no_pause(ada):
    log_steadily(ada, old := start(ada, "old"), 2, seconds=20)
    end(ada, old, "KILLED")
    after(days=3)
    end(ada, old, "RUNNING")
    log_steadily(ada, old, 2, seconds=20)
    end(ada, old, "KILLED")
    log_steadily(ada, start(ada), 8, seconds=20)
    after(minutes=11)
    after(minutes=1)
    assert titles(ada.user) == ["Default: trial seems to have died"]


def test_runs_that_cannot_be_told_of_hold_up_no_others_and_are_told_later(actor, ada, monkeypatch):
    bo, owners = api_as(actor, "bo"), run_news._owners
    for each in ada, bo:
        end(each, start(each))
    with monkeypatch.context() as patch:
        patch.setattr(run_news, "_owners", lambda run: 1 / 0 if run.author == "ada" else owners(run))
        with pytest.raises(ZeroDivisionError):
            after(minutes=1)
    assert (titles(ada.user), titles(bo.user)) == ([], ["Default: trial finished"])
    run_jobs()
    assert titles(ada.user) == titles(bo.user) == ["Default: trial finished"]


def test_one_worker_looks_in_each_round_and_another_takes_over_when_it_stops(ada, monkeypatch):
    looks = []
    run = start(ada)

    def call(worker):
        monkeypatch.setattr(jobs, "_watch_lock", worker)
        monkeypatch.setattr(watching, "look", lambda since: looks.append(worker))
        jobs.watch_runs.run()

    with ExitStack() as first, ExitStack() as second:
        for worker in first, second, first, second:
            call(worker)
        first.close()
        for worker in second, first:
            call(worker)
        assert looks == [first, first, second]
        end(ada, run, "KILLED")
        call(second)
        start(ada)
        call(first)
        assert looks[3:] == [first]
