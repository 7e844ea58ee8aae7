import pytest
from django.db import OperationalError
from graphql import get_introspection_query, validate_schema

from projects.models import Role
from projects.services.tokens import create_project_token
from protocol import limits
from tests.support.api import Api
from tests.support.database import nothing_stored
from tests.support.wandb import Wandb, b64_md5, refusal
from tracking.services import candidates
from wandb_api.api.graphql.execution import schema

NESTED = '{ project(name: "tuning") { ' + 'run(name: "r1") { project { ' * 12 + "name" + " } }" * 12 + " } }"
DOUBLING = "{ ...f0 } " + " ".join(f"fragment f{n} on Query {{ ...f{n + 1} ...f{n + 1} }}" for n in range(60))


def test_the_schema_is_valid_and_can_be_looked_up(wandb):
    types = wandb.query(get_introspection_query())["__schema"]["types"]

    assert validate_schema(schema()) == []
    assert "UseArtifactInput" in [each["name"] for each in types]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("mutation { upsertSweep(input: {}) { sweep { name } } }", "does not serve"),
        ("{", "cannot be read"),
        ("{ a" * 3000, "nested too deeply"),
        ("{ " + "viewer { id } " * 2000 + "}", "5000 tokens"),
        (NESTED, "nested 20 deep"),
        (DOUBLING, "at most 300 fields"),
        ("{ ...a } fragment a on Query { ...a }", "at most 300 fields"),
        ("query($n: String!) { project(name: $n) { name } }", "'$n' of required type"),
        ('{ project(name: "\\u0000") { name } }', "NUL"),
        ('{ project(name: "tuning") { run(name: "r1") { history(minStep: "a") } } }', "64 bits"),
        ('{ project(name: "tuning") { run(name: "r1") { sampledHistory(specs: [1]) } } }', "Expected text"),
        ('{ project(name: "tuning") { runs(after: "x") { totalCount } } }', "page token"),
        ("subscription { a }", "subscription"),
        ("query A { viewer { id } } query B { viewer { id } }", "operation name"),
    ],
)
def test_a_query_that_cannot_be_answered_gets_a_final_error(wandb, candidate, query, words):
    assert words in refusal(wandb.ask(query))


@pytest.mark.parametrize("body", [b"", b"[]", b'{"query": 1}', b'{"query": "{a}", "variables": [1]}'])
def test_a_body_that_is_no_query_gets_a_final_error(wandb, body):
    assert "request" in refusal(wandb.post("graphql", body))


def test_an_answer_has_only_so_many_fields(wandb, monkeypatch):
    monkeypatch.setattr(limits, "GRAPHQL_VALUES", 50)

    assert "at most 50 fields" in refusal(wandb.ask("{ __schema { types { name } } }"))


def test_only_an_outage_is_answered_with_what_the_client_repeats(wandb, monkeypatch):
    def fail_with(error):
        def fail(*arguments, **more):
            raise error

        monkeypatch.setattr(candidates, "record_heartbeat", fail)
        with nothing_stored():
            return wandb.try_mutation("upsertBucket", name="r1")

    assert "The server failed" in refusal(fail_with(KeyError()), 400)
    assert "Try again" in refusal(fail_with(OperationalError()), 503)
    assert "takes POST" in refusal(wandb.api.send("DELETE", f"{wandb.base}/graphql"), 400)
    assert "does not serve" in refusal(wandb.post("traces/call/start", {}), 404)


def every_change(wandb, candidate):
    """Return the input of each mutation."""
    artifact, draft = wandb.log_artifact("net", {"a": b"a"}), wandb.draft("net", {"a": b"b"})["id"]
    wandb.try_link(artifact, "linked")
    wandb.save("a.txt", b"a")
    run = {"entityName": "team", "projectName": "tuning", "runName": "r1"}
    aliases = [{"entityName": "team", "projectName": "tuning", "artifactCollectionName": "net", "alias": "a"}]
    return {
        "upsertModel": {"name": "new"},
        "upsertBucket": {"id": candidate.eid, "notes": "a"},
        "updateRunState": {"id": candidate.eid, "state": "failed"},
        "deleteRun": {"id": candidate.eid},
        "notifyScriptableRunAlert": {**run, "title": "a", "text": "b"},
        "createRunFiles": {**run, "files": ["a"]},
        "deleteFiles": {"files": [wandb.run("files { edges { node { id } } }")["files"]["edges"][0]["node"]["id"]]},
        "createArtifact": {
            **run,
            "artifactTypeName": "a",
            "artifactCollectionName": "b",
            "digest": "c",
            "clientID": "d",
        },
        "createArtifactManifest": {"artifactID": draft, "name": "a", "digest": ""},
        "updateArtifactManifest": {"artifactManifestID": draft},
        "createArtifactFiles": {"artifactFiles": [{"artifactID": draft, "name": "a", "md5": b64_md5(b"b")}]},
        "commitArtifact": {"artifactID": artifact},
        "useArtifact": {**run, "artifactID": artifact},
        "updateArtifact": {"artifactID": artifact, "description": "a"},
        "deleteArtifact": {"artifactID": artifact},
        "addAliases": {"artifactID": artifact, "aliases": aliases},
        "deleteAliases": {"artifactID": artifact, "aliases": aliases},
        "linkArtifact": {"artifactID": artifact, "artifactPortfolioName": "m", "projectName": "model-registry"},
        "unlinkArtifact": {"artifactID": artifact, "artifactPortfolioID": "team/model-registry/linked"},
    }


@pytest.mark.parametrize("rights", [{"role": Role.REPORTER}, {"role": Role.OWNER, "scope": "read_api"}])
def test_every_change_needs_a_developer(wandb, candidate, actor, rights):
    changes = every_change(wandb, candidate)
    reader = Wandb(Api.in_process(actor.project.pk, create_project_token(actor, name="reader", **rights)[1]))

    assert changes.keys() == schema().mutation_type.fields.keys()
    with nothing_stored():
        assert {
            name: reader.try_mutation(name, **given).status_code for name, given in changes.items()
        } == dict.fromkeys(changes, 403)
    assert reader.run("readOnly") == {"readOnly": True}


def test_nothing_of_another_project_is_found_or_changed(wandb, candidate, other_api):
    changes = every_change(wandb, candidate)
    del changes["upsertModel"]
    stranger = Wandb(other_api)

    with nothing_stored():
        assert {
            name: stranger.try_mutation(name, **given).status_code for name, given in changes.items()
        } == dict.fromkeys(changes, 404)
    asked = 'query($a: ID!) { artifact(id: $a) { id } project(name: "tuning") { id } }'
    assert set(stranger.query(asked, a=changes["commitArtifact"]["artifactID"]).values()) == {None}


def test_a_field_that_only_a_later_client_knows_is_ignored_while_it_is_null(wandb):
    assert wandb.mutate("upsertBucket", "inserted", name="r1", newField=None) == {"inserted": True}
    assert "'newField' is not defined" in refusal(wandb.try_mutation("upsertBucket", name="r" * 900, newField=1))
