"""What pages from the folders below show of notifications."""

from django import template

from notifications import selectors
from projects import mail
from projects.models import User

MAX_COUNTED = 99

register = template.Library()
register.simple_tag(mail.is_on, name="mail_is_on")


@register.filter
def unread_count(user: User) -> str:
    """Return how many of the user's messages are unread, or nothing for none."""
    count = selectors.inbox(user).filter(is_read=False).order_by().values("pk")[: MAX_COUNTED + 1].count()
    return f"{MAX_COUNTED}+" if count > MAX_COUNTED else str(count or "")
