"""The routes of the webhook pages."""

from django.urls import path

from notifications.views import webhooks

WEBHOOKS = "<project:project>/-/settings/webhooks"
WEBHOOK = f"{WEBHOOKS}/<int:pk>"

app_name = "notifications"
urlpatterns = [
    path(WEBHOOKS, webhooks.webhook_list, name="webhooks"),
    path(f"{WEBHOOKS}/new", webhooks.new, name="new_webhook"),
    path(WEBHOOK, webhooks.detail, name="webhook"),
    path(f"{WEBHOOK}/edit", webhooks.edit, name="edit_webhook"),
    path(f"{WEBHOOK}/enable", webhooks.enable, name="enable_webhook"),
    path(f"{WEBHOOK}/disable", webhooks.disable, name="disable_webhook"),
    path(f"{WEBHOOK}/delete", webhooks.delete, name="delete_webhook"),
    path(f"{WEBHOOK}/test", webhooks.send_test, name="test_webhook"),
    path(f"{WEBHOOK}/deliveries/<int:delivery_pk>", webhooks.delivery_detail, name="delivery"),
    path(f"{WEBHOOK}/deliveries/<int:delivery_pk>/send_again", webhooks.send_again, name="send_again"),
]
