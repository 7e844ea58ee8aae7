"""The list of experiments, a candidate, Compare, the forms, and the links that the client prints."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from projects.models import Role
from registry.services import models, versions
from tests.support.factories import add_candidate, upload_files
from tests.support.pages import cells_of, column, signed_in, text_of
from tests.support.panels import panel_response
from tracking.leaderboard.objectives import goals_for
from tracking.models import Candidate, CandidateTag, Experiment
from tracking.views.lineage import lineage
from tracking.views.panels.axes import number_axis

ML = "/team/vision/-/ml"


@pytest.fixture
def client(project):
    return signed_in(project, Role.DEVELOPER)


@pytest.mark.parametrize(
    ("keys", "tags", "expected"),
    [
        (["epoch", "lr", "train_loss", "val_loss"], {}, ("val_loss", False)),
        (["train/box_loss", "metrics/mAP50(B)"], {}, ("metrics/mAP50(B)", True)),
        (["eval_runtime", "eval_f1", "loss"], {}, ("eval_f1", True)),
        (["eval/per_class/0/precision", "val/accuracy"], {}, ("val/accuracy", True)),
        (["neg_mean_squared_error"], {}, ("neg_mean_squared_error", True)),
        (["value"], {"optuna.study_direction": "StudyDirection.MAXIMIZE"}, ("value", True)),
        (["val_acc", "val_loss"], {"optuna.study_direction": "MINIMIZE"}, ("val_loss", False)),
        (["system/cpu_utilization_percentage", "DeviceStatsMonitor.on_train_batch_end/active.all", "epoch"], {}, None),
    ],
)
def test_the_objective_is_guessed(actor, keys, tags, expected):
    guess = goals_for(add_candidate(actor, "a", dict.fromkeys(keys, 1), tags=tags).experiment).objective
    assert (guess and (guess.metric, guess.maximize)) == expected


def test_the_list_counts_and_names_the_best_score(client, actor, api):
    number = api.new_experiment("Sweep")
    for status, loss in (("FINISHED", 0.25), ("RUNNING", 0.5), ("FAILED", float("nan"))):
        add_candidate(actor, "a", {"loss": loss}, status=status, number=number)
    api.post("runs/delete", run_id=add_candidate(actor, "gone", {"loss": 0}, number=number).eid)
    assert cells_of(client.get(f"{ML}/experiments"))[1][:7] == ["Sweep", "loss", "0.2500", "3", "1", "1", "just now"]
    assert column(client.get(f"{ML}/experiments?q=+DEF"), "Experiment") == ["Default"]


def test_an_experiment_is_made_renamed_and_deleted(client):
    assert client.post(f"{ML}/experiments/new", {"name": " first "}).url == f"{ML}/experiments/1"
    refused = client.post(f"{ML}/experiments/1/edit", {"name": "Default", "notes": "typed"})
    assert "already exists" in refused.text
    assert "typed" in refused.text
    client.post(f"{ML}/experiments/1/edit", {"name": "second", "notes": "a\r\nb"})
    made = Experiment.objects.get(number=1)
    assert (made.name, made.tags.get().value) == ("second", "a\nb")
    client.post(f"{ML}/experiments/1/delete")
    assert "in the trash" in client.get(f"{ML}/experiments/1").text
    assert Experiment.objects.get(number=1).deleted_at


def test_a_candidate_shows_last_and_best_values_and_where_it_came_from(client, actor):
    tags = {"gitlab.CI_JOB_ID": "77", "mlflow.source.git.repoURL": "git@git.example.com:team/vision.git"}
    made = add_candidate(actor, "a", {"loss": [0.9, 0.123456789, 0.5]}, {"lr": 1}, tags=tags)
    versions.create_version(actor, models.create_model(actor, "ranker"), run_id=made.eid)
    response = client.get(f"{ML}/candidates/1")
    assert cells_of(response)[1] == ["loss objective", "0.5000", "0.1235 at 1", "0.9000 at 0", "3"]
    assert 'href="https://git.example.com/team/vision/-/jobs/77"' in response.text
    assert "ranker version 1" in response.text


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("https://ci:secret@git.example.com/a/b.git", "https://git.example.com/a/b/commit/abcdef0"),
        ("ssh://git@git.example.com:2222/a/b", "https://git.example.com/a/b/commit/abcdef0"),
        ("javascript:alert(1)", ""),
    ],
)
def test_a_commit_links_to_the_web_and_without_credentials(remote, url):
    assert lineage({"mlflow.source.git.repoURL": remote, "mlflow.source.git.commit": "abcdef0"})[-1].url == url


def test_a_candidates_name_notes_and_tags_can_change(client, actor):
    add_candidate(actor, "a", tags={"old": "x"})
    client.post(f"{ML}/candidates/1/edit", {"name": "b", "notes": "**why**"})
    client.post(f"{ML}/candidates/1/remove_tag?key=old")
    assert dict(CandidateTag.objects.values_list("key", "value")) == {
        "mlflow.runName": "b",
        "mlflow.note.content": "**why**",
    }
    assert "<strong>why</strong>" in client.get(f"{ML}/candidates/1").text


def test_a_selection_is_tagged_whole_or_not_at_all(client, actor, api):
    *_, last = (add_candidate(actor, name) for name in "abc")
    api.post("runs/delete", run_id=last.eid)
    assert "to the trash" in client.post(f"{ML}/candidates/tag?c=1&c=3", {"key": "k"}).text
    assert not CandidateTag.objects.filter(key="k").exists()
    response = client.post(f"{ML}/candidates/tag?c=1&c=2&next=//example.com", {"key": "k", "value": "v"})
    assert response.url == f"{ML}/experiments/0"
    assert CandidateTag.objects.filter(key="k", value="v").count() == 2


def test_moving_and_deleting_take_the_children_if_asked(client, actor, api):
    add_candidate(actor, "fold", parent=add_candidate(actor, "trial", parent=add_candidate(actor, "top")))
    client.post(f"{ML}/candidates/move?c=1", {"experiment": api.new_experiment("new"), "with_children": "on"})
    assert Candidate.objects.filter(experiment__name="new").count() == 3
    client.post(f"{ML}/candidates/delete?c=2")
    assert [each.name for each in Candidate.objects.deleted()] == ["trial"]


def test_a_selection_must_be_of_this_project(client, other_api):
    other_api.new_run()
    assert client.post(f"{ML}/candidates/delete?c=1").status_code == 404
    assert "Select from 1 to 50" in client.get(f"{ML}/candidates/compare").text


def test_compare_puts_differences_first_with_deltas_from_the_baseline(client, actor):
    add_candidate(actor, "a", {"loss": 0.12132, "epoch": 3}, {"lr": 0.1, "optimizer": "adam"})
    add_candidate(actor, "b", {"loss": 0.12063, "epoch": 3}, {"lr": 0.2, "optimizer": "adam"})
    response = client.get(f"{ML}/candidates/compare?c=1&c=2")
    rows = [row for row in cells_of(response)[1:] if row[1]]
    assert rows == [["lr", "0.1", "0.2"], ["loss", "0.1213", "0.1206 (best) -6.9e-4"]]
    assert "2 that are the same in all" in text_of(response.text)
    assert cells_of(client.get(f"{ML}/candidates/compare?c=1&c=2&baseline=2"))[4][1] == "0.1213 +6.9e-4"


def test_compare_calls_no_value_best_that_has_no_rival_and_lists_the_machines_figures_when_asked(client, actor):
    add_candidate(actor, "a", {"val_loss": 0.2, "test_f1": 0.9, "system/cpu": 11})
    add_candidate(actor, "b", {"val_loss": 0.1, "system/cpu": 22})
    response = client.get(f"{ML}/candidates/compare?c=1&c=2")
    rows = {row[0]: row[1] for row in cells_of(response)}
    assert rows["test_f1"] == "0.9000"
    assert "system/cpu" not in rows
    assert "1 more metric is not listed" in text_of(response.text)
    assert ["system/cpu", "11"] in [
        row[:2] for row in cells_of(client.get(f"{ML}/candidates/compare?c=1&c=2&find=cpu"))
    ]


def test_a_panel_says_whose_table_it_shows_and_tells_equal_names_apart(client, actor):
    add_candidate(actor, "again", {"loss": 0.2})
    upload_files(actor, add_candidate(actor, "again", {"loss": 0.1}), {"a.csv": b"x\n1\n", "b.png": b"png"})
    for kind, key in (("table", "a.csv"), ("media", "b.png")):
        assert "again #2" in text_of(panel_response(client, kind, {"key": key}, experiment=0).text)


@pytest.mark.once
@given(st.lists(st.floats(), max_size=4), st.sampled_from(["", "linear", "log"]))
def test_any_numbers_fit_on_a_scatters_axis(values, scale):
    axis = number_axis(dict(enumerate(values)), scale)
    assert all(-1 <= place <= 101 for place in [*axis.positions.values(), *(place for place, _ in axis.ticks)])


def test_the_clients_links_lead_to_their_pages(client, actor, project):
    made = add_candidate(actor, "a")
    version = versions.create_version(actor, models.create_model(actor, "my ranker"), run_id=made.eid)
    onward = f"/{project.pk}/-/ml/open"
    assert f'href="{onward}"' in client.get(f"/api/v4/projects/{project.pk}/ml/mlflow/").text
    for link, page in {
        "": "experiments",
        "#/experiments/0/overview?tab=usage": "experiments/0",
        f"#/experiments/0/runs/{made.eid}": "candidates/1",
        "#/models/my%20ranker": f"models/{version.model_id}",
        "#/models/my%20ranker/versions/1": f"models/{version.model_id}/versions/100001",
    }.items():
        assert client.get(onward, {"to": link}).url == f"{ML}/{page}"
    assert client.get(onward, {"to": "#/experiments/0/runs/none"}).status_code == 404
