"""The tables of webhooks, and of what people are told."""

from notifications.models.messages import Channel, Mail, Message, Preference, Topic, Watch
from notifications.models.webhooks import Delivery, DeliveryAttempt, DeliveryState, Webhook, new_id

__all__ = [
    "Channel",
    "Delivery",
    "DeliveryAttempt",
    "DeliveryState",
    "Mail",
    "Message",
    "Preference",
    "Topic",
    "Watch",
    "Webhook",
    "new_id",
]
