"""Writes reports, which developers may. A frozen one does not change until its author or a maintainer thaws it."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from database.transactions import locked, write_transaction
from packages_app.models import Blob
from packages_app.services import blobs
from projects.actors import Actor
from projects.models import Role
from protocol import limits
from protocol.errors import Conflict, InvalidParameter
from tracking import selectors
from tracking.models import Experiment, FrozenFile, FrozenPanel, Report
from tracking.workspace.report_text import MAX_PANELS, panel_block, panel_queries

MAX_TEXT = 200_000


class Snapshot(NamedTuple):
    """What one panel shows now."""

    data: str
    experiment_ids: Collection[int]
    files: Mapping[str, Blob]


@write_transaction()
def create_report(actor: Actor, title: str, text: str = "") -> Report:
    actor.require(Role.DEVELOPER)
    return _save(Report(project=actor.project, author=actor.name, creator_id=actor.user_id), title=title, text=text)


@write_transaction()
def edit_report(actor: Actor, report: Report, **changes: str) -> Report:
    """Change the `title` or the `text`."""
    return _save(check_live(get_for_update(actor, report)), **changes)


@write_transaction()
def add_panel(actor: Actor, report: Report, query: str, comment: str = "") -> Report:
    """Put a panel, and some words before it, at the end."""
    current = check_live(get_for_update(actor, report))
    return _save(current, text="\n\n".join(filter(None, [current.text.rstrip(), comment.strip(), panel_block(query)])))


@write_transaction()
def freeze(actor: Actor, report: Report, snapshots: Sequence[Snapshot]) -> None:
    """Keep what each panel shows. The snapshots are of `report` as it was read, before this transaction."""
    current = check_live(get_for_update(actor, report))
    if current.text != report.text:
        raise Conflict("Someone has just changed the report, so it was not frozen. Read it, and try again.")
    for position, snapshot in enumerate(snapshots):
        panel = FrozenPanel.objects.create(report=current, position=position, data=snapshot.data)
        panel.experiments.set(snapshot.experiment_ids)
        FrozenFile.objects.bulk_create(FrozenFile(panel=panel, name=n, blob=b) for n, b in snapshot.files.items())
    Report.objects.filter(pk=current.pk).update(frozen_at=timezone.now(), frozen_by=actor.name)


@write_transaction()
def thaw(actor: Actor, report: Report) -> None:
    """Discard what was frozen, so that the panels are live again."""
    current = get_for_update(actor, check_may_discard(actor, report))
    _drop_frozen(current.frozen_panels.all())
    Report.objects.filter(pk=current.pk).update(frozen_at=None, frozen_by="")


@write_transaction()
def delete_report(actor: Actor, report: Report) -> None:
    thaw(actor, report)
    report.delete()


def drop_frozen_panels(experiment: Experiment) -> None:
    """Delete the frozen panels that show an experiment, in the transaction that purges it."""
    _drop_frozen(FrozenPanel.objects.filter(pk__in=list(experiment.frozen_panels.values_list("pk", flat=True))))


def get_for_update(actor: Actor, report: Report) -> Report:
    actor.require(Role.DEVELOPER)
    if (found := locked(selectors.reports(actor.project)).filter(pk=report.pk).first()) is None:
        raise selectors.report_not_found()
    return found


def check_live(report: Report) -> Report:
    if report.frozen_at:
        raise Conflict("This report is frozen. Make it live again to change it.")
    return report


def role_to_discard(actor: Actor, report: Report) -> Role:
    """Return the role that it takes to thaw or delete the report, which cannot be undone."""
    return Role.DEVELOPER if actor.user_id and actor.user_id == report.creator_id else Role.MAINTAINER


def check_may_discard(actor: Actor, report: Report) -> Report:
    actor.require(role_to_discard(actor, report))
    return report


def _save(report: Report, *, title: str | None = None, text: str | None = None) -> Report:
    if title is not None:
        report.title = limits.check_name("title", title, limits.NAME)
    if text is not None:
        report.text = limits.check_text("text", text, MAX_TEXT)
        if len(panel_queries(text)) > MAX_PANELS:
            raise InvalidParameter(f"A report holds at most {MAX_PANELS} panels.").about("text")
    report.updated_at = timezone.now()
    report.save()
    return report


def _drop_frozen(panels: QuerySet[FrozenPanel]) -> None:
    blobs.start_grace_period(FrozenFile.objects.filter(panel__in=panels))
    panels.defer("data").delete()
