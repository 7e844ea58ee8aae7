"""What a person leaves behind beyond their access, which would go on acting for them: requests and webhooks."""

from collections.abc import Collection

from django.db.models import Q, QuerySet

from database.transactions import write_transaction
from notifications.models import Webhook
from notifications.services.webhooks import update_webhook
from projects.models import Change, Subject, Token, User
from projects.services import history, leavers
from registry.models import ReleaseRequest, Status
from registry.services import release_requests


def waiting_requests_of(user: User) -> QuerySet[ReleaseRequest]:
    """Return the release requests that wait, and that the user or a token of their making asked for."""
    theirs = ReleaseRequest.objects.filter(Q(user_id=user.pk) | Q(token_maker_id=user.pk), status=Status.PENDING)
    return theirs.filter(model__deleted_at=None).select_related("project", "model__project").order_by("pk")


def webhooks_of(user: User) -> QuerySet[Webhook]:
    """Return the active webhooks that the user made or changed, in person or with a project token of their making."""
    made_tokens = Token.objects.filter(created_by=user, user=None).values("pk")
    entries = Change.objects.filter(Q(user_id=user.pk) | Q(token_id__in=made_tokens), subject_type=Subject.WEBHOOK)
    # Release 0.1.0 kept no history of webhooks.
    theirs = Q(pk__in=entries.values("subject_id")) | Q(author=user.username)
    return Webhook.objects.filter(theirs, is_active=True).select_related("project").order_by("pk")


@write_transaction()
def end_all(
    by: User,
    user: User,
    *,
    successor: User | None = None,
    keep_tokens: Collection[Token] = (),
    keep_requests: Collection[ReleaseRequest] = (),
    keep_webhooks: Collection[Webhook] = (),
) -> None:
    """End the user's access, withdraw their requests and disable their webhooks, but for those to keep."""
    leavers.end_all_access(by, user, successor=successor, keep_tokens=keep_tokens)
    for request in waiting_requests_of(user):
        if request not in keep_requests:
            release_requests.withdraw(history.administrator(by, request.project), request, comment=f"{user} has left.")
    for webhook in webhooks_of(user):
        if webhook not in keep_webhooks:
            update_webhook(history.administrator(by, webhook.project), webhook, is_active=False)
