"""Makes, checks and revokes tokens. Only a token's SHA-256 is stored, so its secret can be shown just once."""

import hashlib
import secrets
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import OperationalError
from django.utils import timezone

from database.transactions import write_transaction
from projects import selectors, sql
from projects.actors import Actor, effective_role, project_not_found
from projects.models import Action, Feature, Project, Role, Scope, Subject, Token, User
from projects.services import history, locks
from protocol import limits
from protocol.errors import InvalidParameter, NotFound, PermissionDenied, Unauthorized, invalid_value

# gitlab-mlops refuses a token that starts in any other way.
PREFIX = "glpat-"
# They make 40 characters, the only length that wandb 0.19 takes.
SECRET_BYTES = 30


@write_transaction()
def create_project_token(
    actor: Actor,
    *,
    name: str,
    role: Role = Role.DEVELOPER,
    scope: str = Scope.API,
    expires_at: datetime | None = None,
) -> tuple[Token, str]:
    """Create a token with a role in the actor's project, and return it with its secret."""
    actor.require(max(Role.MAINTAINER, role))
    actor.require_person("make a token")
    _lock_as_holder(actor, role)
    token = Token(project=actor.project, role=role, created_by_id=actor.user_id)
    secret = _issue(token, name, scope, expires_at)
    history.record(
        actor, Action.TOKEN_CREATED, Subject.TOKEN, token.pk, name, role=role.name.lower(), **_details(token)
    )
    return token, secret


@write_transaction()
def create_personal_token(
    user: User, *, name: str, scope: str = Scope.API, expires_at: datetime | None = None, by: User | None = None
) -> tuple[Token, str]:
    """Create a token that acts as the user, and return it with its secret. `by` is an administrator who makes it."""
    token = Token(user=user, created_by=by or user)
    secret = _issue(token, name, scope, expires_at)
    history.record_for_account(by or user, Action.TOKEN_CREATED, user, key=name, **_details(token))
    return token, secret


@write_transaction()
def revoke_project_token(actor: Actor, token: Token) -> None:
    """Revoke one of the project's tokens. Its role must not be above the actor's."""
    _check_may_manage(actor, token)
    end_project_token(actor, token)


@write_transaction()
def rotate_project_token(actor: Actor, token: Token, *, expires_at: datetime | None) -> tuple[Token, str]:
    """Revoke a project token, and return a new one like it with its secret. The actor is the new one's maker."""
    _check_may_manage(actor, token)
    actor.require_person("make a token")
    locks.lock_project(actor.project)
    if not Token.objects.filter(pk=token.pk, revoked_at=None).exists():
        raise InvalidParameter(f"The token {token} was revoked. Make a new one.")
    end_project_token(actor, token, comment="It was replaced by a new one.")
    return create_project_token(
        actor, name=token.name, role=Role(token.role or 0), scope=token.scope, expires_at=expires_at
    )


def end_project_token(actor: Actor, token: Token, **details: Any) -> None:
    """Revoke a project token, with `details` for the history. The caller has checked the actor's right to."""
    if _revoke(token):
        history.record(actor, Action.TOKEN_REVOKED, Subject.TOKEN, token.pk, token.name, **details)


@write_transaction()
def take_over_token(actor: Actor, token: Token) -> None:
    """Make a project token end when the actor leaves, rather than when its maker does. Its secret stays the same."""
    _check_may_manage(actor, token)
    if actor.user_id is None:
        raise PermissionDenied("Only a person can take over a token.")
    _lock_as_holder(actor, Role(token.role or 0))
    token = Token.objects.get(pk=token.pk)
    if not token.is_active:
        raise InvalidParameter(f"The token {token} no longer works. Make a new one.")
    if token.holder is None:
        raise InvalidParameter(f"The token {token} was made on the command line, and does not end when someone leaves.")
    if token.holder.pk != actor.user_id:
        Token.objects.filter(pk=token.pk).update(taken_over_by=actor.user_id)
        history.record(actor, Action.TOKEN_TAKEN_OVER, Subject.TOKEN, token.pk, token.name, previous=str(token.holder))


@write_transaction()
def revoke_personal_token(user: User, token: Token) -> None:
    """Revoke one of the user's own tokens. A superuser may revoke anyone's."""
    if token.user is None or (token.user_id != user.pk and not user.is_superuser):
        raise NotFound("You have no such token.")
    _end_personal_token(user, token)


def end_personal_tokens(by: User | None, user: User) -> None:
    """Revoke all of the user's personal tokens, with None as the operator. The caller has checked the right to."""
    for token in user.tokens.filter(revoked_at=None).order_by("pk"):
        _end_personal_token(by, token)


def authenticate(secret: str, project: str) -> Actor:
    """Return the Actor that this secret's holder is in the project with this id or path, or refuse."""
    return _actor_of(hash_secret(secret), project)


def authenticate_by_id(token_id: int, project: str) -> Actor:
    """Return the Actor that a token is now, for a request that it has signed earlier."""
    return _actor_of(Token.objects.filter(pk=token_id).values_list("digest", flat=True).first() or "", project)


def identify(secret: str) -> Token:
    """Return the working token with this secret, for a request that is in no project, or refuse."""
    found = Token.objects.select_related("user").filter(pk=_check_grant(hash_secret(secret), "").token_id).first()
    if found is None:
        raise Unauthorized
    return found


def _check_grant(digest: str, project: str) -> sql.Grant:
    """Return what a working token is to the project, and note that it was used."""
    now = timezone.now()
    grant = sql.find_grant(digest, project, now)
    if grant is None:
        raise Unauthorized
    if grant.is_revoked:
        raise Unauthorized("the token was revoked")
    if grant.is_expired:
        raise Unauthorized("the token has expired")
    if grant.user_id and not grant.user_is_active:
        raise Unauthorized("the token's user is deactivated")
    if grant.is_paused:
        raise Unauthorized(_how_to_resume(is_personal=bool(grant.user_id)))
    if not grant.was_used_today:
        # Reads go on working when the disk is full.
        with suppress(OperationalError), write_transaction():
            Token.objects.filter(pk=grant.token_id).update(last_used_on=now.date())
    return grant


def _how_to_resume(*, is_personal: bool) -> str:
    who, other_way = ("its user", "") if is_personal else ("its maker", ", or once a maintainer takes it over")
    return (
        f"the token is paused, because the sign-on provider no longer vouches for {who}. "
        f"It works again once they sign in at {settings.PUBLIC_URL}/users/sign_in{other_way}"
    )


def _actor_of(digest: str, project: str) -> Actor:
    grant = _check_grant(digest, project)
    if grant.project_id is None:
        raise project_not_found()
    # The other fields load when something reads them.
    found = Project.from_db("default", ["id", "path", "visibility"], [grant.project_id, grant.path, grant.visibility])
    enabled = {Feature.TRACKING: grant.tracking, Feature.REGISTRY: grant.registry}
    return Actor(
        project=found,
        role=effective_role(found, Role.OWNER if grant.is_superuser else grant.role),
        name=grant.username or f"{grant.token_name} (token)",
        user_id=grant.user_id,
        token_id=grant.token_id,
        read_only=grant.scope != Scope.API,
        disabled_features=frozenset(feature for feature, is_on in enabled.items() if not is_on),
    )


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _end_personal_token(by: User | None, token: Token) -> None:
    if token.user and _revoke(token):
        history.record_for_account(by, Action.TOKEN_REVOKED, token.user, key=token.name)


def _lock_as_holder(actor: Actor, role: Role) -> None:
    """Lock the project, and refuse a person who has lost this role since their request began.

    Their removal has already revoked what they held, so a token that they got now would never end.
    """
    project = locks.lock_project(actor.project)
    if user := User.objects.filter(pk=actor.user_id or 0).first():
        if not user.is_active:
            raise PermissionDenied("Your account is deactivated.")
        selectors.actor_for_user(user, project).require(role)


def _check_may_manage(actor: Actor, token: Token) -> None:
    if token.project_id != actor.project.pk or token.role is None:
        raise NotFound("This project has no such token.")
    actor.require(max(Role.MAINTAINER, Role(token.role)))


def _issue(token: Token, name: str, scope: str, expires_at: datetime | None) -> str:
    """Fill in and save the token, and return its new secret."""
    limits.check_choice("scope", scope, Scope.values)
    if expires_at and expires_at <= timezone.now():
        raise invalid_value("expires_at", expires_at.isoformat(), "It must be in the future.")
    secret = PREFIX + secrets.token_urlsafe(SECRET_BYTES)
    token.name = limits.check_name("name", name, 150)
    token.scope, token.expires_at, token.digest = scope, expires_at, hash_secret(secret)
    token.save()
    return secret


def _details(token: Token) -> dict[str, Any]:
    return {"scope": token.scope, "expires_at": token.expires_at and token.expires_at.isoformat()}


def _revoke(token: Token) -> bool:
    """Revoke the token, and say whether it had not been revoked before."""
    token.revoked_at = token.revoked_at or timezone.now()
    return Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=token.revoked_at) > 0
