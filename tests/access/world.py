"""A project that holds one of everything, and a caller of every kind."""

from dataclasses import dataclass, replace
from datetime import timedelta

from django.utils import timezone

from artifacts import files
from artifacts.owners import generic_owner, owner_of
from operations.projects import create_project
from operations.storage import rules
from projects.actors import Actor
from projects.models import Role, Scope, Token, User
from projects.services import group_roles, groups, invitations, members, tokens
from registry.models import Kind
from registry.policy.rules import Policy
from registry.services import aliases, emergencies, models, policies, protections, release_requests, versions
from tests.support.factories import make_artifact, make_evaluation_dataset, make_frozen_report, make_trace
from tests.support.webhooks import make_webhook
from traces.services import prices
from traces.views.review_form import sign_questions
from tracking.records import Metric
from tracking.services import candidates, experiments, logged_models, logging, reports, saved_views
from tracking.workspace.view import View


@dataclass
class Caller:
    name: str
    role: Role | None = None
    """In the project. None is an outsider."""
    token: str | None = None
    user: User | None = None
    is_known: bool = True
    read_only: bool = False


def fill(actor):
    """Gives the names that routes may use."""
    tag = {"k": "v"}
    webhook = make_webhook(actor)
    experiment = experiments.create_experiment(actor, "sweep", tags=tag)
    trashed_experiment = experiments.create_experiment(actor, "trashed")
    experiments.delete_experiment(actor, trashed_experiment)
    candidate, other, trashed = (candidates.create_candidate(actor, experiment, tags=tag) for _ in range(3))
    candidates.delete_candidate(actor, trashed.eid)
    logging.log_batch(actor, candidate.eid, metrics=[Metric("loss", 0.5, 1)], params={"lr": "0.1"})
    file = files.upload(actor, owner_of(candidate), "model/a.txt", [b"a"])
    logged_model = logged_models.create_logged_model(actor, experiment, source_run_id=candidate.eid, tags=tag)
    files.upload(actor, generic_owner(actor, "tool", "1.0"), "a.txt", [b"a"])
    model = models.create_model(actor, "ranker", tags=tag)
    locked = versions.create_version(actor, model, source=f"runs:/{candidate.eid}/model", tags=tag)
    aliases.set_alias(actor, locked, "champion")
    still_open = versions.create_version(actor, model, run_id=candidate.eid)
    prompt = models.create_model(actor, "greeting", tags={"mlflow.prompt.is_prompt": "true"})
    aliases.set_alias(actor, versions.create_version(actor, prompt, source="dummy-source"), "production")
    inviter = replace(actor, user_id=User.objects.create_superuser("inviter").pk)
    guarded = models.create_model(actor, "guarded")
    for _ in range(2):
        aliases.set_alias(actor, versions.create_version(actor, guarded, source="models:/ranker/1"), "champion")
    protections.protect(actor, guarded, Kind.ALIAS, "champion")
    release_requests.create_request(inviter, guarded, Kind.ALIAS, "champion", None)
    guarded_prompt = models.create_model(actor, "guarded-prompt", tags={"mlflow.prompt.is_prompt": "true"})
    protections.protect(actor, guarded_prompt, Kind.ALIAS, "live")
    draft = versions.create_version(actor, guarded_prompt, source="dummy-source")
    release_requests.create_request(inviter, guarded_prompt, Kind.ALIAS, "live", draft)
    rescued = _rescue(inviter, models.create_model(actor, "rescued"), "models:/ranker/1")
    rescued_prompt = models.create_model(actor, "rescued-prompt", tags={"mlflow.prompt.is_prompt": "true"})
    _rescue(inviter, rescued_prompt, "dummy-source")
    member = members.set_member(actor, User.objects.create_user("member"), Role.REPORTER)
    group, spare_group = groups.create_group(None, "research"), groups.create_group(None, "spare")
    groups.add_members(None, group, [member.user])
    group_roles.add_role(actor, group, Role.GUEST)
    invitation, invitation_secret = invitations.create_invitation(inviter, name="new", role=Role.GUEST)
    files.upload(actor, owner_of(candidate), "model/since.txt", [b"after the version was locked"])
    trace = make_trace(actor, candidate)
    files.upload(actor, owner_of(trace), "attachments/a", [b"a"])
    trace.metadata.create(key="mlflow.trace.session", value="chat")
    artifact = make_artifact(actor, candidate)
    dataset = make_evaluation_dataset(actor, candidate)
    return {
        "dataset": dataset.eid,
        "record": dataset.records.get().eid,
        "scorer_pk": experiment.scorers.get().pk,
        "label_schema": experiment.label_schemas.get().eid,
        "rule_pk": rules.create_rule(actor, rules.draft_rule(actor, "traces", 90)).pk,
        "artifact_pk": artifact.pk,
        "artifact_md5": artifact.package.files.get().blob.md5,
        "view_pk": saved_views.save_view(actor, experiment, "all", View(), tab="charts", is_shared=True).pk,
        "report_pk": reports.create_report(actor, "live").pk,
        "frozen_report_pk": make_frozen_report(actor, experiment, file.blob).pk,
        "trace": trace.eid,
        "no_questions": sign_questions([]),
        "assessment": trace.assessments.get(kind="feedback").eid,
        "id": actor.project.pk,
        "path": actor.project.path,
        "experiment": experiment.number,
        "trashed_experiment": trashed_experiment.number,
        "run": candidate.eid,
        "iid": candidate.iid,
        "other_iid": other.iid,
        "trashed_run": trashed.eid,
        "trashed_iid": trashed.iid,
        "logged_model": logged_model.eid,
        "package": file.package_id,
        "file": file.pk,
        "model_pk": model.pk,
        "guarded_pk": guarded.pk,
        "rescued_pk": rescued.model_id,
        "emergency": rescued.number,
        "rescued_prompt_pk": rescued_prompt.pk,
        "prompt_pk": prompt.pk,
        "guarded_prompt_pk": guarded_prompt.pk,
        "locked_version": locked.public_id,
        "open_version": still_open.public_id,
        "trashed_pk": trashed.pk,
        "invitation_pk": invitation.pk,
        "forged_ticket": "forged",
        "invitation_secret": invitation_secret,
        "member_pk": member.pk,
        "member_user_pk": member.user_id,
        "group_pk": group.pk,
        "spare_group_pk": spare_group.pk,
        "price_pk": prices.set_price(actor, "priced", input=1, output=2).pk,
        "webhook": webhook.eid,
        "webhook_pk": webhook.pk,
        "delivery_pk": webhook.deliveries.first().pk,
        "token_pk": tokens.create_project_token(inviter, name="spare", role=Role.GUEST)[0].pk,
    }


def _rescue(actor, model, source):
    """Give an emergency rollback of the model's @live, after which version 2 took it again."""
    approver = replace(actor, user_id=User.objects.create_superuser(f"approver-of-{model}").pk)
    protections.protect(actor, model, Kind.ALIAS, "live")
    policies.set_policy(actor, model, Kind.ALIAS, "live", Policy(emergency_rollback=True), comment="On call.")

    def release(version):
        release_requests.approve(approver, release_requests.create_request(actor, model, Kind.ALIAS, "live", version))

    first, second = (versions.create_version(actor, model, source=source) for _ in range(2))
    release(first)
    release(second)
    made = emergencies.roll_back(actor, model, "live", reason="It is down.")
    release(second)
    return made


def people(actor):
    """Each can sign in, and has a personal token."""

    def person(name, role=None, **attributes):
        user = User.objects.create_user(name, **attributes)
        if role and not user.is_superuser:
            members.set_member(actor, user, role)
        return Caller(name, role, tokens.create_personal_token(user, name="own")[1], user)

    return [
        *(person(role.name.lower(), role) for role in Role),
        person("outsider"),
        person("staff", is_staff=True),
        person("superuser", Role.OWNER, is_superuser=True, is_staff=True),
    ]


def token_holders(actor, owner):
    """The callers that only the API knows. `owner` is the user whose tokens some of them hold."""

    def project_token(of=actor, *, role=Role.OWNER, scope=Scope.API, **changes):
        token, secret = tokens.create_project_token(of, name="bot", role=role, scope=scope)
        Token.objects.filter(pk=token.pk).update(**changes)
        return secret

    gone = User.objects.create_user("deactivated", is_superuser=True, is_active=False)
    read_api = tokens.create_personal_token(owner, name="read", scope=Scope.READ_API)[1]
    return [
        *(Caller(f"{role.name.lower()} project token", role, project_token(role=role)) for role in Role),
        Caller("read_api project token", Role.OWNER, project_token(scope=Scope.READ_API), read_only=True),
        Caller("read_api personal token", Role.OWNER, read_api, owner, read_only=True),
        Caller("another project's token", None, project_token(Actor.operator(create_project("team/other")))),
        Caller("no token", is_known=False),
        Caller("an owner's cookie", user=owner, is_known=False),
        Caller("made-up token", token="glpat-" + "x" * 43, is_known=False),
        Caller("revoked token", token=project_token(revoked_at=timezone.now()), is_known=False),
        Caller("expired token", token=project_token(expires_at=timezone.now() - timedelta(seconds=1)), is_known=False),
        Caller("deactivated user", token=tokens.create_personal_token(gone, name="own")[1], is_known=False),
    ]
