"""Setting and removing aliases, stages and tags."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from projects.actors import Actor
from protocol.errors import NotFound, shorten
from registry import selectors
from registry.labels import ACTIVE_STAGES
from registry.models import Model, Stage, Version
from registry.services import aliases, guards, promotions, stages, tags, versions
from registry.views.base import check_alias_case, client_uri, developer_form, get_model, get_version, model_page_url
from registry.views.forms import AliasForm, StageForm
from registry.views.releases import redirect_if_protected
from web.forms import TagForm, confirm, done, form_page, post_data


@developer_form
def set_alias(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
    version = get_version(actor, **address)
    back = version.get_absolute_url()

    def save(alias: str) -> HttpResponse:
        check_alias_case(version.model, alias)
        promotions.check_has_files(version, "alias")
        holder = Version.objects.filter(model=version.model, aliases__name=alias).exclude(pk=version.pk).first()
        aliases.set_alias(actor, version, alias)
        moved = f" It was on version {holder.number}." if holder else ""
        return done(request, f"@{alias} now loads version {version.number}.{moved}", back)

    context: dict[str, Any] = {
        "title": f"Add an alias to {version}",
        "intro": _lock_notice(version, "An alias"),
        "cancel_url": back,
    }
    return form_page(
        request,
        AliasForm(post_data(request)),
        redirect_if_protected(request, actor, version.model, save),
        submit="Add alias",
        **context,
    )


@developer_form
def remove_alias(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
    version = get_version(actor, **address)
    back = version.get_absolute_url()
    if (alias := version.aliases.filter(name=request.GET.get("name", "")).first()) is None:
        raise NotFound(f"{version} has no such alias. It may have moved to another version.")

    def save() -> HttpResponse:
        aliases.delete_alias(actor, version.model, alias.name)
        return done(request, f"Removed {alias}.", back)

    consequence = f"Code that loads {client_uri(version.model)}{alias} stops working."
    attempt = redirect_if_protected(request, actor, version.model, save)
    return confirm(
        request,
        attempt,
        consequence,
        check=lambda: guards.check_alias(version.model, alias.name, None),
        releases_url=model_page_url(version.model, "releases"),
        title=f"Remove {alias}?",
        submit="Remove alias",
        cancel_url=back,
    )


@developer_form
def set_stage(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    version = get_version(actor, pk, public_id)
    back = version.get_absolute_url()

    def save(stage: Stage, archive_existing: bool) -> HttpResponse:
        if stage in ACTIVE_STAGES:
            promotions.check_has_files(version, "stage")
        stages.transition_stage(actor, version, stage, archive_existing=archive_existing)
        return done(request, f"The stage is now {stage.value}.", back)

    def stored() -> dict[str, str]:
        return {"stage": versions.get_for_update(actor, version).stage}

    context: dict[str, Any] = {
        "title": f"Stage of {version}",
        "intro": _lock_notice(version, "A stage"),
        "cancel_url": back,
    }
    form = StageForm(post_data(request), initial={"stage": version.stage})
    return form_page(
        request,
        form,
        redirect_if_protected(request, actor, version.model, save),
        stored=stored,
        submit="Save",
        **context,
    )


@developer_form
def set_tag(request: HttpRequest, actor: Actor, pk: int, public_id: int | None = None) -> HttpResponse:
    owner = _tag_owner(actor, pk, public_id)
    back = owner.get_absolute_url()

    def save(key: str, value: str) -> HttpResponse:
        tags.set_tag(actor, owner, key, value)
        return done(request, f"Set the tag {key}.", back)

    return form_page(
        request, TagForm(post_data(request)), save, title=f"Tag {owner}", submit="Set tag", cancel_url=back
    )


@developer_form
def remove_tag(request: HttpRequest, actor: Actor, pk: int, public_id: int | None = None) -> HttpResponse:
    owner = _tag_owner(actor, pk, public_id)
    back = owner.get_absolute_url()
    if (tag := owner.tags.filter(key=request.GET.get("key", "")).first()) is None:
        raise NotFound(f"{owner} has no such tag.")

    def save() -> HttpResponse:
        tags.set_tag(actor, owner, tag.key, None)
        return done(request, f"Removed the tag {tag.key}.", back)

    consequence = f"{owner} loses the tag {shorten(tag)}."
    return confirm(request, save, consequence, title=f"Remove {tag.key}?", submit="Remove tag", cancel_url=back)


def _tag_owner(actor: Actor, pk: int, public_id: int | None) -> Model | Version:
    return get_model(actor, pk) if public_id is None else get_version(actor, pk, public_id)


def _lock_notice(version: Version, label: str) -> str:
    if version.is_immutable:
        return ""
    if version.outside_uri:
        return f"Its files are outside this server. {label} will load whatever is there at the time."
    if not selectors.has_files(version):
        return f"This version has no files yet. {label} needs some to load, so upload them first."
    return f"{label} locks this version's files."
