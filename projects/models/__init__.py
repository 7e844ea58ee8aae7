"""People, projects, roles and groups, tokens and invitations, and the history."""

from projects.models.credentials import Invitation, Scope, Token
from projects.models.history import Action, Change, Subject, action_choices, subject_choices
from projects.models.members import Group, GroupMember, GroupRole, Member, Role
from projects.models.people import Identity, Pause, User
from projects.models.projects import Counter, Feature, FeatureFlag, Project, Visibility

__all__ = [
    "Action",
    "Change",
    "Counter",
    "Feature",
    "FeatureFlag",
    "Group",
    "GroupMember",
    "GroupRole",
    "Identity",
    "Invitation",
    "Member",
    "Pause",
    "Project",
    "Role",
    "Scope",
    "Subject",
    "Token",
    "User",
    "Visibility",
    "action_choices",
    "subject_choices",
]
