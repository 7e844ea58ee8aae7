"""GitLab's routes for people and access."""

from django.urls import path, re_path

from projects.api import groups, members, tokens, users

# Under a project. `Project.RESERVED_ENDS` tells them from the end of its path.
IN_PROJECT = [
    path("members", members.MemberList.as_view()),
    path("members/all", members.AllMembers.as_view()),
    re_path(r"^members/all/(?P<user_id>\d+)$", members.AllMembers.as_view()),
    re_path(r"^members/(?P<user_id>\d+)$", members.MemberDetail.as_view()),
    path("share", members.Share.as_view()),
    re_path(r"^share/(?P<group_id>\d+)$", members.Unshare.as_view()),
    path("access_tokens", tokens.TokenList.as_view()),
    re_path(r"^access_tokens/(?P<token_id>\d+)$", tokens.TokenDetail.as_view()),
    re_path(r"^access_tokens/(?P<token_id>\d+)/rotate$", tokens.TokenRotation.as_view()),
]

_GROUP = r"^groups/(?P<group>[^/\x00]+)"

IN_SERVER = [
    path("user", users.CurrentUser.as_view()),
    path("users", users.UserList.as_view()),
    path("users/<user_id>", users.UserDetail.as_view()),
    path("users/<user_id>/memberships", users.UserMemberships.as_view()),
    path("users/<user_id>/identities/openid_connect", users.UserIdentity.as_view()),
    re_path(r"^users/(?P<user_id>[^/]+)/(?P<verb>block|unblock)$", users.UserState.as_view()),
    path("groups", groups.GroupList.as_view()),
    re_path(rf"{_GROUP}$", groups.GroupDetail.as_view()),
    re_path(rf"{_GROUP}/members$", groups.GroupMemberList.as_view()),
    re_path(rf"{_GROUP}/members/(?P<user_id>\d+)$", groups.GroupMemberDetail.as_view()),
]
