"""storage/* and retention-rules/*: usage, quotas and retention. MLflow has no such routes."""

from typing import Any

from msgspec import Struct

from database.transactions import write_transaction
from operations.models import RetentionRule
from operations.storage import retention, rules, usage
from packages_app import selectors
from packages_app.services import quotas
from projects.actors import Actor
from projects.models import Role, User
from protocol.errors import invalid_value, missing_value
from protocol.messages import Reply, reply
from protocol.sizes import parse_quota
from tracking.selectors import get_experiment
from web.api import paging
from web.api.routing import Routes

routes = Routes()


class Nothing(Struct):
    pass


class ListUsage(Struct, kw_only=True):
    max_results: int | None = None
    page_token: str = ""


class ListRunUsage(ListUsage):
    experiment_id: str


class SetQuota(Struct):
    """A field that is left out stays as it is, and the text `none` removes its quota."""

    own_quota: str = ""
    operator_quota: str = ""


class NewRule(Struct):
    kind: str
    days: int
    experiment_id: str = ""
    statuses: list[str] = []


class PreviewRule(NewRule):
    max_results: int | None = None


class RuleRequest(Struct):
    rule_id: str


class UpdateRule(RuleRequest):
    is_paused: bool


@routes.add("storage/usage", Role.DEVELOPER, "GET")
def get_usage(actor: Actor, request: Nothing) -> Reply:
    return {**usage.of_project(actor.project)._asdict(), **_render_quotas(actor)}


@routes.add("storage/experiments", Role.DEVELOPER, "GET")
def list_usage_of_experiments(actor: Actor, request: ListUsage) -> Reply:
    found, token = paging.page(actor, actor.project.experiments.order_by("number"), _page_size(request), request)
    usages = usage.by_experiment(actor.project, [each.pk for each in found])
    rendered = [
        {"experiment_id": str(each.number), "name": each.name, **usages.get(each.pk, usage.Usage())._asdict()}
        for each in found
    ]
    return reply(experiments=rendered, next_page_token=token)


@routes.add("storage/runs", Role.DEVELOPER, "GET")
def list_usage_of_runs(actor: Actor, request: ListRunUsage) -> Reply:
    experiment = get_experiment(actor.project, request.experiment_id)
    found, token = paging.page(actor, experiment.candidates.order_by("iid"), _page_size(request), request)
    usages = usage.by_candidate(experiment, [each.pk for each in found])
    rendered = [
        {"run_id": each.eid, "run_name": each.name, **usages.get(each.pk, usage.Usage())._asdict()} for each in found
    ]
    return reply(runs=rendered, next_page_token=token)


@routes.add("storage/set-quota", Role.MAINTAINER, "POST")
def set_quota(actor: Actor, request: SetQuota) -> Reply:
    if not (request.own_quota or request.operator_quota):
        raise missing_value("own_quota")
    with write_transaction():
        if request.operator_quota:
            actor.require_person("change a project's quota")
            size = _size("operator_quota", request.operator_quota)
            quotas.set_operator_quota(User.objects.get(pk=actor.user_id or 0), actor.project, size)
        if request.own_quota:
            quotas.set_own_quota(actor, _size("own_quota", request.own_quota))
    return _render_quotas(actor)


@routes.add("retention-rules/list", Role.DEVELOPER, "GET")
def list_rules(actor: Actor, request: Nothing) -> Reply:
    return reply(rules=[_render_rule(rule) for rule in rules.rules_of(actor.project)])


@routes.add("retention-rules/preview", Role.MAINTAINER, "POST")
def preview_rule(actor: Actor, request: PreviewRule) -> Reply:
    selection, size = retention.select(rule := _draft(actor, request)), _page_size(request)
    takes = [
        {"type": noun, "count": count, "first": [_render_thing(each) for each in things.order_by("pk")[:size]]}
        for noun, things in selection.things().items()
        if (count := things.count())
    ]
    files = usage.of_files(selection.files())
    return {
        "summary": rule.summary,
        "is_for_good": selection.is_for_good,
        "takes": takes,
        "file_count": files.file_count,
        "stored_bytes": files.stored_bytes,
    }


@routes.add("retention-rules/create", Role.MAINTAINER, "POST")
def create_rule(actor: Actor, request: NewRule) -> Reply:
    return {"rule": _render_rule(rules.create_rule(actor, _draft(actor, request)))}


@routes.add("retention-rules/update", Role.MAINTAINER, "PATCH")
def update_rule(actor: Actor, request: UpdateRule) -> Reply:
    rule = rules.get_rule(actor.project, request.rule_id)
    return {"rule": _render_rule(rules.set_paused(actor, rule, is_paused=request.is_paused))}


@routes.add("retention-rules/delete", Role.MAINTAINER, "DELETE")
def delete_rule(actor: Actor, request: RuleRequest) -> None:
    rules.delete_rule(actor, rules.get_rule(actor.project, request.rule_id))


def _draft(actor: Actor, request: NewRule) -> RetentionRule:
    experiment = get_experiment(actor.project, request.experiment_id) if request.experiment_id else None
    return rules.draft_rule(actor, request.kind, request.days, experiment=experiment, statuses=request.statuses)


def _page_size(request: ListUsage | PreviewRule) -> int:
    return paging.page_size(request.max_results or None, default=100, maximum=1000)


def _size(field: str, text: str) -> int | None:
    try:
        return parse_quota(text)
    except ValueError as error:
        raise invalid_value(field, text, str(error)) from None


def _render_quotas(actor: Actor) -> Reply:
    limits = selectors.usage_of(actor.project)
    return {
        "quota_bytes": limits.quota,
        "own_quota_bytes": limits.own_quota,
        "operator_quota_bytes": limits.operator_limit,
    }


def _render_rule(rule: RetentionRule) -> Reply:
    return reply(
        rule_id=str(rule.pk),
        summary=rule.summary,
        kind=rule.kind,
        days=rule.days,
        experiment_id=str(rule.experiment.number) if rule.experiment else None,
        statuses=rule.statuses,
        is_paused=rule.is_paused,
        author=rule.author,
    )


def _render_thing(thing: Any) -> Reply:
    return reply(id=getattr(thing, "eid", None), name=str(thing))
