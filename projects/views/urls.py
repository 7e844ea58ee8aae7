"""The routes of people, and of a project's settings."""

from django.urls import path

from projects.views import account, group_roles, groups, invitations, members, settings, sign_on, tokens

SETTINGS = "<project:project>/-/settings"

app_name = "projects"
urlpatterns = [
    path("users/account", account.overview, name="account"),
    path("users/account/password", account.change_password, name="change_password"),
    path("users/account/tokens/new", tokens.new_personal, name="new_personal_token"),
    path("users/account/tokens/<int:pk>/revoke", tokens.revoke_personal, name="revoke_personal_token"),
    path("users/account/projects/<int:pk>/leave", members.leave, name="leave"),
    path("users/invitation", invitations.accept, name="invitation"),
    path("users/sign_on", sign_on.start, name="sign_on"),
    path("users/sign_on/callback", sign_on.callback, name="sign_on_callback"),
    path("users/sign_on/finish", sign_on.finish, name="finish_sign_on"),
    path("users/sign_in/link", sign_on.by_link, name="sign_in_link"),
    path("users/groups", groups.group_list, name="groups"),
    path("users/groups/new", groups.new, name="new_group"),
    path("users/groups/<int:pk>", groups.detail, name="group"),
    path("users/groups/<int:pk>/edit", groups.edit, name="edit_group"),
    path("users/groups/<int:pk>/delete", groups.delete, name="delete_group"),
    path("users/groups/<int:pk>/members/new", groups.add_members, name="add_group_members"),
    path("users/groups/<int:pk>/members/<int:user_pk>/remove", groups.remove_member, name="remove_group_member"),
    path(SETTINGS, settings.general, name="settings"),
    path(f"{SETTINGS}/members", members.member_list, name="members"),
    path(f"{SETTINGS}/members/new", members.add, name="add_member"),
    path(f"{SETTINGS}/members/<int:pk>", members.change_role, name="change_role"),
    path(f"{SETTINGS}/members/<int:pk>/remove", members.remove, name="remove_member"),
    path(f"{SETTINGS}/groups/new", group_roles.add, name="add_group_role"),
    path(f"{SETTINGS}/groups/<int:pk>", group_roles.change, name="change_group_role"),
    path(f"{SETTINGS}/groups/<int:pk>/remove", group_roles.remove, name="remove_group_role"),
    path(f"{SETTINGS}/invitations/new", invitations.new, name="invite"),
    path(f"{SETTINGS}/invitations/<int:pk>/revoke", invitations.revoke, name="revoke_invitation"),
    path(f"{SETTINGS}/history", settings.project_history, name="history"),
    path(f"{SETTINGS}/tokens", tokens.token_list, name="tokens"),
    path(f"{SETTINGS}/tokens/new", tokens.new, name="new_token"),
    path(f"{SETTINGS}/tokens/<int:pk>/take_over", tokens.take_over, name="take_over_token"),
    path(f"{SETTINGS}/tokens/<int:pk>/revoke", tokens.revoke, name="revoke_token"),
]
