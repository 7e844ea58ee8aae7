"""The routes of people, and of a project's settings."""

from django.urls import path

from projects.views import account, members, settings, tokens

SETTINGS = "<project:project>/-/settings"

app_name = "projects"
urlpatterns = [
    path("users/account", account.overview, name="account"),
    path("users/account/password", account.change_password, name="change_password"),
    path("users/account/tokens/new", tokens.new_personal, name="new_personal_token"),
    path("users/account/tokens/<int:pk>/revoke", tokens.revoke_personal, name="revoke_personal_token"),
    path("users/account/projects/<int:pk>/leave", members.leave, name="leave"),
    path("users/invitation", members.accept_invitation, name="invitation"),
    path(SETTINGS, settings.general, name="settings"),
    path(f"{SETTINGS}/members", members.member_list, name="members"),
    path(f"{SETTINGS}/members/new", members.add, name="add_member"),
    path(f"{SETTINGS}/members/<int:pk>", members.change_role, name="change_role"),
    path(f"{SETTINGS}/members/<int:pk>/remove", members.remove, name="remove_member"),
    path(f"{SETTINGS}/invitations/new", members.invite, name="invite"),
    path(f"{SETTINGS}/invitations/<int:pk>/revoke", members.revoke_invitation, name="revoke_invitation"),
    path(f"{SETTINGS}/history", settings.project_history, name="history"),
    path(f"{SETTINGS}/tokens", tokens.token_list, name="tokens"),
    path(f"{SETTINGS}/tokens/new", tokens.new, name="new_token"),
    path(f"{SETTINGS}/tokens/<int:pk>/take_over", tokens.take_over, name="take_over_token"),
    path(f"{SETTINGS}/tokens/<int:pk>/revoke", tokens.revoke, name="revoke_token"),
]
