"""The admin's actions on whatever can go to the trash."""

from importlib import import_module

from django.contrib import admin
from django.http import HttpRequest

from operations import trash
from operations.purge import purge
from operations.purge_plan import Purgeable
from protocol.errors import Conflict
from web.admin.actions import actor_in, service_action


def _purge(request: HttpRequest, thing: Purgeable) -> None:
    if kept := purge(actor_in(request, thing.project), thing).kept:
        raise Conflict(" ".join(kept[-3:]))


TRASH_ACTIONS = [
    service_action(
        "move_to_trash",
        "Move to the trash",
        lambda request, thing: trash.move_to_trash(actor_in(request, thing.project), thing),
        done="Moved to the trash",
        warning="Clients stop seeing these, and all that they hold, until they are restored. Versions lose aliases.",
    ),
    service_action(
        "restore",
        "Restore from the trash",
        lambda request, thing: trash.restore(actor_in(request, thing.project), thing),
        done="Restored",
    ),
    service_action(
        "purge",
        "Purge from the trash",
        _purge,
        done="Purged",
        warning="These go for good, with all their metrics, params and files. What a version came from stays.",
    ),
]

for table in trash.KINDS:
    # The apps below cannot import these actions, so their admins get them from here.
    import_module(f"{table._meta.app_label}.admin")
    admin.site.get_model_admin(table).actions = TRASH_ACTIONS
