"""Finds projects, people and groups, and what a person is in them."""

from datetime import datetime
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from database.fields import parse_id
from database.patterns import equals_ignoring_case
from projects import roles
from projects.actors import Actor, effective_role, project_not_found
from projects.models import (
    Change,
    Feature,
    FeatureFlag,
    Group,
    GroupMember,
    GroupRole,
    Identity,
    Invitation,
    Member,
    Project,
    Role,
    Subject,
    Token,
    User,
    Visibility,
)
from protocol import limits
from protocol.errors import InvalidParameter, NotFound, shorten


def get_project(id_or_path: int | str) -> Project:
    key = str(id_or_path).strip().strip("/")
    project = Project.objects.filter(Q(pk=parse_id(key)) if key.isdecimal() else Q(path__iexact=key)).first()
    if project is None:
        raise project_not_found()
    return project


def visible_projects(user: User | AnonymousUser) -> QuerySet[Project]:
    projects = Project.objects.order_by("path")
    if isinstance(user, AnonymousUser):
        return projects.filter(visibility=Visibility.PUBLIC)
    if user.is_superuser:
        return projects
    return projects.filter(~Q(visibility=Visibility.PRIVATE) | Q(pk__in=roles.projects_of(user)))


def users_named(username: str) -> QuerySet[User]:
    """Return the users with this name in any letter case. Older accounts may differ in nothing else."""
    return User.objects.filter(equals_ignoring_case("username", username[: limits.NAME]))


def get_user(typed: str) -> User:
    """Return the active user with this name, as a person would type it: in any case, and maybe after an @."""
    name = User.normalize_username(typed).strip().removeprefix("@")
    found = {user.username: user for user in users_named(name).filter(is_active=True)}
    if not found:
        raise NotFound(f"Nobody has the username {shorten(name, 80)}.")
    if len(found) > 1 and name not in found:
        raise InvalidParameter(f"{' and '.join(sorted(found))} differ only in letter case. Type one of them exactly.")
    return found.get(name) or found.popitem()[1]


def is_former_username(name: str) -> bool:
    """Say whether the history has this name for an account that has since been renamed."""
    entries = Change.objects.filter(subject_type__in=[Subject.ACCOUNT, Subject.MEMBER])
    return not users_named(name).exists() and entries.filter(equals_ignoring_case("subject", name)).exists()


def identities_of(subject: str) -> QuerySet[Identity]:
    """Return the one identity, or none, that has this subject at the server's provider."""
    return Identity.objects.filter(issuer=settings.OIDC_ISSUER, subject=subject)


def stranded_identities() -> QuerySet[Identity]:
    """Return the identities of active accounts at another provider than the server's, which nothing confirms."""
    return Identity.objects.filter(user__is_active=True).exclude(issuer=settings.OIDC_ISSUER)


def provider_group_names() -> set[str]:
    """Return the groups that the provider has listed for anyone here."""
    return {name for names in Identity.objects.values_list("groups", flat=True) for name in names}


def visible_people(user: User) -> QuerySet[User]:
    """Return whom the user can see on the pages: the members of groups, and of the projects that they maintain."""
    if user.is_superuser:
        return User.objects.all()
    members = Member.objects.filter(project__in=roles.projects_of(user, Role.MAINTAINER))
    return User.objects.filter(
        Q(pk=user.pk) | Q(pk__in=members.values("user")) | Q(pk__in=GroupMember.objects.values("user"))
    )


def groups_named(name: str) -> QuerySet[Group]:
    return Group.objects.filter(equals_ignoring_case("name", name[: limits.NAME]))


def get_group(id_or_name: int | str) -> Group:
    key = str(id_or_name).strip()
    if group := (Group.objects.filter(pk=parse_id(key)) if key.isdecimal() else groups_named(key)).first():
        return group
    raise NotFound("404 Group Not Found").on_pages("There is no such group.")


def visible_group_roles(user: User, group: Group) -> QuerySet[GroupRole]:
    """Return the group's roles: all of them for a superuser or a member, and else those in projects they maintain."""
    found = group.roles.select_related("project").order_by("project__path")
    if user.is_superuser or group.members.filter(user=user).exists():
        return found
    return found.filter(project__in=roles.projects_of(user, Role.MAINTAINER))


def tokens_relying_on(group: Group, *, user: User | None = None, project: Project | None = None) -> list[Token]:
    """Return the project tokens that would end without the group: all, or those of one member or in one project."""
    people = User.objects.filter(group_memberships__group=group, is_superuser=False)
    holders = people.filter(pk=user.pk) if user else people
    shared = Project.objects.filter(group_roles__group=group)
    held = _working_project_tokens().filter(
        Q(taken_over_by__in=holders) | Q(taken_over_by=None, created_by__in=holders),
        project__in=shared.filter(pk=project.pk) if project else shared,
    )
    left = {each: roles.roles_in(each, without=group) for each in Project.objects.filter(pk__in=held.values("project"))}
    return [
        token
        for token in held.select_related("created_by", "taken_over_by")
        if token.project and token.holder and (token.role or 0) > left[token.project].get(token.holder.pk, 0)
    ]


def tokens_relying_on_own_role(user: User, project: Project) -> list[Token]:
    """Return the user's project tokens that would end with their membership, as no group gives them a role as high."""
    kept = roles.highest_group_role(user, project)
    return list(tokens_held_by(user).filter(project=project, role__gt=kept.role if kept else 0))


def actor_for_user(user: User | AnonymousUser, project: Project) -> Actor:
    """Return what the person is in the project. Raise NotFound if they may not see it."""
    if isinstance(user, AnonymousUser):
        role = effective_role(project, None, signed_in=False)
    elif user.is_superuser:
        role = Role.OWNER
    else:
        role = effective_role(project, roles.role_of(user, project))
    disabled = frozenset(feature for feature, enabled in features(project).items() if not enabled)
    return Actor(project, role, user.get_username(), user_id=user.pk, disabled_features=disabled)


def find_actor(user: User, project: Project) -> Actor | None:
    """Return what the person is in the project, or None if they are deactivated, paused or may not see it."""
    try:
        return actor_for_user(user, project) if user.is_active and not user.is_paused else None
    except NotFound:
        return None


def tokens_held_by(user: User) -> QuerySet[Token]:
    """Return the working project tokens that end when the user leaves: those they made, or last took over."""
    return _working_project_tokens().filter(Q(taken_over_by=user) | Q(taken_over_by=None, created_by=user))


def holders_of_tokens_named(project: Project, name: str) -> list[int]:
    """Return the ids of the people who hold the project's tokens of this name, unless they have been revoked."""
    found = project.tokens.filter(name=name, revoked_at=None).values_list("taken_over_by", "created_by")
    return [holder for taker, maker in found if (holder := taker or maker)]


def working(tokens: QuerySet[Token]) -> QuerySet[Token]:
    """Leave out the tokens that are revoked or have expired."""
    return tokens.filter(revoked_at=None).exclude(expires_at__lte=timezone.now())


def _working_project_tokens() -> QuerySet[Token]:
    return working(Token.objects.filter(user=None)).select_related("project").order_by("pk")


def open_invitations(project: Project | None = None) -> QuerySet[Invitation]:
    """Return the invitations that can still be accepted, to this project or to any."""
    found = project.invitations.all() if project else Invitation.objects.all()
    return found.filter(accepted_at=None, revoked_at=None, expires_at__gt=timezone.now())


def project_joined_by(user: User, digest: str) -> Project | None:
    """Return the project that the user joined by the invitation with this digest, if they still have a role there."""
    return roles.projects_of(user).filter(invitations__digest=digest, invitations__accepted_by=user).first()


def features(project: Project | None) -> dict[Feature, bool]:
    """Return which features are on in this project, or with None, in the instance."""
    flags = FeatureFlag.objects.filter(Q(project=None) | Q(project=project))
    instance_first = flags.order_by(F("project").asc(nulls_first=True))
    return dict.fromkeys(Feature, True) | {Feature(flag.name): flag.enabled for flag in instance_first}


def history(actor: Actor) -> QuerySet[Change]:
    """Return the project's history, newest first."""
    found = actor.project.changes.order_by("-pk")
    if Feature.REGISTRY in actor.disabled_features:
        return found.exclude(subject_type__in=[Subject.MODEL, Subject.PROMPT])
    return found


def account_history(user: User) -> QuerySet[Change]:
    """Return the history of the user's account and personal tokens, newest first."""
    return Change.objects.filter(subject_type=Subject.ACCOUNT, subject_id=user.pk).order_by("-pk")


def group_history(group: Group) -> QuerySet[Change]:
    """Return the history of the group, its members and its roles, newest first."""
    return Change.objects.filter(subject_type=Subject.GROUP, subject_id=group.pk).order_by("-pk")


class Introduction(NamedTuple):
    """Who brought a person in, and when."""

    inviter: User
    moment: datetime
    to_project: bool
    """Or else their account began that way."""


def introductions(user: User, project: Project, *, until: datetime) -> list[Introduction]:
    """Return who invited the user to the server and, if they had an account by then, to this project."""
    found = [Introduction(user.invited_by, user.date_joined, False)] if user.invited_by else []
    accepted = project.invitations.filter(accepted_by=user, accepted_at__lte=until).select_related("created_by")
    for invitation in accepted.order_by("accepted_at"):
        if all(each.inviter != invitation.created_by for each in found):
            found.append(Introduction(invitation.created_by, invitation.accepted_at or until, True))
    return found
