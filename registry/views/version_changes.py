"""Making, editing, locking and deleting a version."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from projects.actors import Actor
from registry import labels, selectors
from registry.models import Stage, Version
from registry.services import promotions, versions
from registry.views.base import developer_form, get_model, get_version, model_page_url
from registry.views.forms import NewVersionForm, VersionCardForm
from registry.views.release_requests import redirect_if_protected
from web.forms import confirm, done, form_page, post_data
from web.numbers import format_count


@developer_form
def new(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    model = get_model(actor, pk)

    def save(semver: str, description: str) -> HttpResponse:
        tags = {Version.SEMVER_TAG: semver} if semver else {}
        version = versions.create_version(actor, model, description=description, tags=tags)
        upload = reverse("artifacts:version_upload", args=[actor.project.path, model.pk, version.public_id])
        return done(request, f"Created {version}.", upload)

    form = NewVersionForm(post_data(request))
    form.fields["semver"].widget.attrs["placeholder"] = labels.next_semver(selectors.taken_semvers(model))
    return form_page(
        request,
        form,
        save,
        title=f"New version of {model}",
        intro="You upload its files next. To register what a training run made, promote that candidate instead.",
        submit="Create",
        cancel_url=model.get_absolute_url(),
    )


@developer_form
def edit(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    version = get_version(actor, pk, public_id)
    back = version.get_absolute_url()

    def save(description: str) -> HttpResponse:
        versions.update_version(actor, version, description=description)
        return done(request, "Saved.", back)

    form = VersionCardForm(post_data(request), initial={"description": version.description})
    return form_page(request, form, save, title=f"Edit {version}", submit="Save", cancel_url=back)


@developer_form
def lock(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    version = get_version(actor, pk, public_id)
    back = version.get_absolute_url()
    files = format_count(selectors.version_tree(version).files().count(), "file")
    return confirm(
        request,
        lambda: done(request, f"Locked {versions.lock_version(actor, version)}.", back),
        f"It keeps its {files} as they are now, for good.",
        "After that, other files need a new version.",
        title=f"Lock {version}?",
        submit="Lock",
        danger=False,
        cancel_url=back,
    )


@developer_form
def register_again(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    version = get_version(actor, pk, public_id)

    def save() -> HttpResponse:
        successor = promotions.register_again(actor, version)
        return done(request, f"Registered {successor}.", successor.get_absolute_url())

    files = format_count(selectors.source_tree(version).files().count(), "file")
    return confirm(
        request,
        save,
        f"A new version gets the {files} at the source now.",
        f"Version {version.number} keeps its files, aliases and stage.",
        title=f"Register the source of {version} again?",
        submit="Register",
        danger=False,
        cancel_url=version.get_absolute_url(),
    )


@developer_form
def delete(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
    version = get_version(actor, **address)

    def save() -> HttpResponse:
        versions.delete_version(actor, version)
        model = version.model
        back = model.get_absolute_url() if model.is_prompt else model_page_url(model, "model_versions")
        return done(request, f"Moved {version} to the trash.", back)

    lost = [*map(str, version.aliases.all()), *([f"the stage {version.stage}"] if version.stage != Stage.NONE else [])]
    return confirm(
        request,
        redirect_if_protected(request, actor, version.model, save),
        "It goes to the trash, and code that loads it stops working.",
        *(["Its candidate stays."] if version.candidate else []),
        *([f"It loses {', '.join(lost)}, even if it is restored."] if lost else []),
        "It can be restored from the trash until a maintainer purges it.",
        title=f"Delete {version}?",
        submit="Delete version",
        cancel_url=version.get_absolute_url(),
    )
