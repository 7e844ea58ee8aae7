"""An evaluation keeps the records that it ran on, whatever happens to the dataset and whatever digest it logs."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from operations.projects import remove_project
from operations.purge import empty_trash
from operations.trash import restore
from projects.models import Role
from projects.services.tokens import create_project_token
from tests.support.api import Api, assert_missing
from tests.support.commands import command
from tests.support.datasets import Dataset, record
from tests.support.traces import version_3
from traces.models import DatasetEvaluation, DatasetRecord, DatasetVersion, EvaluationDataset, ScorerVersion
from tracking.models import LoggedModelMetric


@pytest.fixture
def dataset(api):
    return Dataset(api, records=[record("a"), record("b")])


def versions_of(run_id):
    uses = DatasetEvaluation.objects.filter(candidate__eid=run_id).order_by("version__number")
    return list(uses.values_list("version__number", "is_certain"))


def test_a_client_that_loaded_the_records_before_an_edit_ran_on_the_old_ones(actor, dataset):
    described = dataset.describe()
    dataset.records()
    dataset.merge(record("c"))
    colleague = Api.in_process(actor.project.pk, create_project_token(actor, name="other", role=Role.DEVELOPER)[1])
    version_3(colleague).get(f"{dataset.route}/records")
    run = dataset.evaluate(described)

    assert (versions_of(run), dataset.logged_digest(run)) == ([(1, True)], described["digest"])


def test_a_client_that_loaded_the_records_after_an_edit_ran_on_the_new_ones(dataset):
    described = dataset.describe()
    dataset.merge(record("c"))
    dataset.records()
    run = dataset.evaluate(described)

    assert (versions_of(run), dataset.logged_digest(run)) == ([(2, True)], dataset.describe()["digest"])


def test_after_deleting_records_the_clients_old_digest_is_corrected_in_a_models_metrics_too(api, dataset):
    old = dataset.describe()["digest"]
    dataset.delete_records(dataset.records()[0]["dataset_record_id"])
    run = dataset.evaluate(dataset.describe() | {"digest": old})
    model = api.post("logged-models", experiment_id="0")["model"]["info"]["model_id"]
    on_data = {"model_id": model, "dataset_name": "questions", "dataset_digest": old}
    api.post("runs/log-metric", run_id=run, key="correct/mean", value=1, timestamp=1, **on_data)

    assert versions_of(run) == [(2, True)]
    assert dataset.logged_digest(run) == LoggedModelMetric.objects.get().dataset_digest == dataset.describe()["digest"]


def test_where_the_client_may_have_had_either_version_no_other_run_has_the_same_data(dataset):
    described = dataset.describe()
    dataset.records()
    dataset.merge(record("c"))
    dataset.records()
    first, second = dataset.evaluate(described), dataset.evaluate(described)
    dataset.evaluate(described, first)

    assert versions_of(first) == [(1, False), (2, False)]
    assert dataset.logged_digest(first).startswith("unknown-")
    assert dataset.logged_digest(first) != dataset.logged_digest(second)


def test_an_edit_that_was_undone_leaves_no_doubt_about_a_fresh_description(dataset):
    dataset.records()
    dataset.merge(record("c"))
    dataset.delete_records(dataset.records()[2]["dataset_record_id"])

    assert versions_of(dataset.evaluate()) == [(3, True)]


@pytest.mark.parametrize("profile", [None, "[", '{"version": 1e18, "num_records": -1.5}', '{"version": 0}'])
def test_a_profile_of_the_users_own_leaves_the_digest_to_name_the_version(dataset, profile):
    assert versions_of(dataset.evaluate(dataset.describe() | {"profile": profile})) == [(1, True)]


def test_another_projects_run_is_not_tied_to_the_dataset(dataset, other_api):
    described, dataset.api = dataset.describe(), other_api

    assert versions_of(dataset.evaluate(described)) == []


def test_a_deleted_dataset_stays_in_the_trash_while_a_candidate_ran_on_it(api, actor, dataset):
    run, unused = dataset.evaluate(), Dataset(api, "unused", [record("a")])
    for each in (dataset, unused):
        each.api3.delete(each.route)
    outcome = empty_trash(actor)

    assert outcome.purged == 1
    assert ["The dataset questions stays" in sentence for sentence in outcome.kept] == [True]
    assert_missing(dataset.api3.call("GET", dataset.route))
    assert dataset.questions(version=1) == ["a", "b"]

    api.post("runs/delete", run_id=run)
    assert empty_trash(actor).purged == 2
    assert not DatasetRecord.objects.exists()


def test_a_restored_dataset_is_whole(actor, dataset):
    before = dataset.describe()
    dataset.api3.delete(dataset.route)
    restore(actor, EvaluationDataset.objects.get())

    assert (dataset.describe(), dataset.questions()) == (before, ["a", "b"])


def test_gc_removes_only_the_old_records_that_no_evaluation_used(dataset):
    dataset.evaluate()
    dataset.merge(record("secret"), record("a", outputs="draft"))
    dataset.delete_records(*(each["dataset_record_id"] for each in dataset.records()[1:]))
    dataset.merge(record("a", outputs="final"))

    assert command("gc")["old versions of datasets"] == 0
    assert command("gc", "--older-than", "0", "--dry-run")["old versions of datasets"] == 2
    assert command("gc", "--older-than", "0")["old versions of datasets"] == 2
    assert sorted(DatasetRecord.objects.values_list("outputs", flat=True)) == ['"final"', "{}", "{}"]
    assert (dataset.questions(version=1), dataset.questions()) == (["a", "b"], ["a"])
    assert_missing(dataset.api3.call("GET", f"{dataset.route}/records", version=2), "no longer kept")
    assert command("verify")["problems"] == 0


def test_a_purged_experiment_takes_its_scorers_and_leaves_its_datasets(api, api3, actor):
    number = api.new_experiment("bot")
    dataset = Dataset(api, records=[record("a")], experiment_ids=[number])
    api3.post("scorers/register", experiment_id=number, name="polite", serialized_scorer="{}")
    api3.post("label-schemas/create", experiment_id=number, name="ok", type="FEEDBACK", input={"text": {}})
    api.post("experiments/delete", experiment_id=number)

    assert empty_trash(actor).purged == 1
    assert (dataset.questions(), api3.get(f"{dataset.route}/experiment-ids")) == (["a"], {})
    assert not ScorerVersion.objects.exists()


def test_a_project_goes_with_its_datasets(actor, dataset):
    dataset.records()
    dataset.evaluate()
    remove_project(actor, confirmation=actor.project.path)

    assert not DatasetVersion.objects.exists()


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda: DatasetRecord.objects.update(expectations='{"x": 1}'), "not the ones that were stored"),
        (lambda: DatasetRecord.objects.update(inputs="{"), "cannot be read"),
        (lambda: DatasetRecord.objects.exclude(removed_in=None).delete(), "no longer has the records"),
        (lambda: EvaluationDataset.objects.update(record_count=9), "not that of its version 2"),
        (lambda: ScorerVersion.objects.update(definition='{"call_source": "pass"}'), "it holds code"),
    ],
)
def test_verify_finds_damage(dataset, damage, words):
    dataset.evaluate()
    dataset.merge(record("a", outputs="new"))
    dataset.api3.post("scorers/register", experiment_id="0", name="polite", serialized_scorer="{}")
    damage()
    printed = StringIO()

    with pytest.raises(CommandError):
        call_command("verify", stdout=printed)
    assert words in printed.getvalue()
