"""The admin of webhooks and their deliveries, and of what people are told."""

from typing import Any

from django.contrib import admin

from notifications.models import Delivery, DeliveryAttempt, Mail, Message, Preference, Watch, Webhook
from notifications.services import webhooks
from web.admin import ProjectFilter, ReadOnlyAdmin, actor_in, service_action


@admin.register(Webhook)
class WebhookAdmin(ReadOnlyAdmin):
    list_display = ["name", "project", "host", "is_active", "author", "updated_ms"]
    list_filter = [ProjectFilter, "is_active"]
    search_fields = ["name", "url", "eid__exact"]
    exclude = ["url", "secret"]
    readonly_fields = ["shown_url", "related"]
    actions = [
        service_action(
            "disable",
            "Disable",
            lambda request, row: webhooks.update_webhook(actor_in(request, row.project), row, is_active=False),
            done="Disabled",
        )
    ]

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """Refuse filters on the secret. Django takes any column in the address, which would spell the secret out."""
        return not lookup.startswith("secret") and super().lookup_allowed(lookup, value, request)


@admin.register(Delivery)
class DeliveryAdmin(ReadOnlyAdmin):
    project_field = "webhook__project"
    list_display = ["eid", "webhook", "event", "subject", "state", "attempts", "response_status", "created_ms"]
    list_filter = [ProjectFilter, "state"]
    search_fields = ["eid__exact", "webhook__name"]


@admin.register(DeliveryAttempt)
class DeliveryAttemptAdmin(ReadOnlyAdmin):
    project_field = "delivery__webhook__project"
    list_display = ["id", "delivery", "number", "response_status", "error", "attempted_ms"]
    search_fields = ["delivery__eid__exact"]


class PersonalAdmin(ReadOnlyAdmin):
    search_fields = ["user__username"]
    search_help_text = "Part of a username."


@admin.register(Message)
class MessageAdmin(PersonalAdmin):
    list_display = ["title", "user", "project", "topic", "is_read", "created_ms"]


@admin.register(Mail)
class MailAdmin(PersonalAdmin):
    project_field = "message__project"
    list_display = ["eid", "user", "message", "attempts", "error", "due_ms", "created_ms"]


@admin.register(Preference)
class PreferenceAdmin(PersonalAdmin):
    list_display = ["topic", "user", "channel"]
    list_filter = ["topic", "channel"]


@admin.register(Watch)
class WatchAdmin(PersonalAdmin):
    list_display = ["id", "user", "project"]
