"""The routes of the inbox, of mail addresses and password resets, and of webhooks."""

from django.urls import path

from notifications.views import inbox, recovery, webhooks

WEBHOOKS = "<project:project>/-/settings/webhooks"
WEBHOOK = f"{WEBHOOKS}/<int:pk>"

app_name = "notifications"
urlpatterns = [
    path("users/notifications", inbox.inbox, name="inbox"),
    path("users/notifications/<int:pk>/open", inbox.open_message, name="open_message"),
    path("users/notifications/read", inbox.mark_all_read, name="mark_all_read"),
    path("users/notifications/settings", inbox.choices, name="choices"),
    path("users/account/address", recovery.change_address, name="change_address"),
    path("users/account/address/confirm", recovery.confirm_address, name="confirm_address"),
    path("users/password/reset", recovery.ask_for_reset, name="ask_for_reset"),
    path("users/password/new", recovery.reset_password, name="reset_password"),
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
