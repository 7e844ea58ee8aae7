"""Ties accounts to people at the provider, by issuer and subject alone, and follows what the provider says of them."""

from django.conf import settings
from django.db import IntegrityError
from django.db.models import QuerySet
from django.utils import timezone

from database.transactions import locked, write_transaction
from projects import selectors
from projects.actors import require_superuser
from projects.models import Action, Identity, Pause, User
from projects.oidc import claims
from projects.oidc.claims import Profile, provider_name
from projects.oidc.encryption import encrypt
from projects.oidc.errors import ProviderFault
from projects.services import accounts, departures, history, invitations, locks, provider_groups, tokens
from protocol.errors import AlreadyExists, Conflict, NotFound, PermissionDenied


def sign_in(profile: Profile, *, invitation: str = "") -> User | None:
    """Return the account of someone who has just signed in at the provider, or None if they have none.

    The secret of an `invitation` is used only to bring back someone whom the rules no longer let in.
    """
    with write_transaction():
        if (identity := lock_identity(selectors.identities_of(profile.subject))) is None:
            return None
        if not identity.user.is_active:
            raise PermissionDenied(f"Your account here, {identity.user}, is deactivated. A superuser can change that.")
        apply_profile(identity, profile)
    if identity.pause and invitation and claims.admits_invited():
        with write_transaction():
            if (identity := lock_identity(selectors.identities_of(profile.subject))) is None:
                return None
            provider_groups.lock_followed_groups()
            invitations.accept_invitation(invitation, identity.user)
            identity.is_invited = True
            apply_profile(identity, profile)
    if identity.pause:
        raise _not_allowed(profile)
    return identity.user


@write_transaction()
def replace_refresh_token(profile: Profile) -> None:
    """Keep the refresh token of a sign-in that may yet be refused. Dex ends the old one when it gives a new one."""
    identity = lock_identity(selectors.identities_of(profile.subject))
    if identity and identity.user.is_active:
        _keep_refresh_token(identity, profile)
        identity.save(update_fields=["refresh_token", "may_be_spent"])


def check_may_join(profile: Profile, *, is_invited: bool) -> None:
    """Refuse someone whom the operator's rules do not let in. An account that exists counts as an invitation."""
    if not (profile.matches_a_rule() or (is_invited and claims.admits_invited())):
        raise _groups_unknown() if profile.groups is None and claims.has_group_rules() else _not_allowed(profile)


@write_transaction()
def create_account(profile: Profile, username: str, *, invitation: str = "") -> User:
    """Make an account for the person, and accept the invitation with this secret, if one is given."""
    check_may_join(profile, is_invited=bool(invitation))
    _check_is_free(profile)
    if selectors.is_former_username(username):
        raise AlreadyExists(f"The history knows someone else as {username}. Choose another name.").about("username")
    inviter = invitations.check_invitation(invitation).created_by if invitation else None
    user = User(username=username, invited_by=inviter)
    user.set_unusable_password()
    accounts.insert_user(user, taken=f"The username {username} is taken. If it is yours, link that account.")
    provider_groups.lock_followed_groups()
    if invitation:
        invitations.accept_invitation(invitation, user)
    _attach(user, profile)
    return user


@write_transaction()
def link_account(user: User, profile: Profile) -> User:
    """Make the provider the only way into an account that exists. The caller has checked that it is this person's."""
    check_may_join(profile, is_invited=True)
    user = locks.lock_user(user)
    check_may_link(user)
    _check_is_free(profile)
    Identity.objects.filter(user=user).delete()
    _attach(user, profile)
    return user


def check_may_link(user: User) -> None:
    """Refuse an account that is linked to this provider. One from an earlier provider may move."""
    if Identity.objects.filter(user=user, issuer=settings.OIDC_ISSUER).exists():
        raise Conflict(f"{user} is linked to someone else at {provider_name()}. A superuser can unlink it.")


@write_transaction()
def unlink_account(by: User | None, user: User) -> None:
    """Cut the account off from the provider and its groups. It has no password until someone sets one.

    Once the server has no provider, the groups stay, as if filled by hand: the team goes on needing their roles.
    """
    require_superuser(by)
    if by:
        accounts.get_other_for_update(by, user)
    if (identity := lock_identity(Identity.objects.filter(user=user))) is None:
        raise NotFound(f"{user} is not linked to a provider.")
    user = identity.user
    if settings.OIDC_ISSUER or identity.pause:
        provider_groups.follow_person(user, [])
    else:
        user.group_memberships.update(is_from_provider=False)
    if identity.is_paused:
        # Nothing would hold these back any more.
        tokens.end_personal_tokens(by, user)
        for project in accounts.lock_projects_of(user):
            departures.end_access(history.administrator(by, project), user, None)
    history.record_for_account(by, Action.ACCOUNT_UNLINKED, user, key=identity.subject, issuer=identity.issuer)
    identity.delete()
    user.set_unusable_password()
    user.save(update_fields=["password"])


def lock_identity(identities: QuerySet[Identity]) -> Identity | None:
    """Lock the identity's account and the identity, and return it as it is now."""
    locked(User.objects.filter(pk__in=identities.values("user"))).first()
    return locked(identities).select_related("user").first()


def apply_profile(identity: Identity, profile: Profile) -> None:
    """Bring the groups and the right to be here in line with the profile. The caller holds the account's lock.

    Where that takes a list of groups which the provider did not give, raise ProviderFault and change nothing.
    """
    is_allowed = profile.matches_a_rule() or (identity.is_invited and claims.admits_invited())
    if profile.groups is None:
        has_roles_at_stake = identity.user.group_memberships.filter(is_from_provider=True).exists()
        if has_roles_at_stake or (not is_allowed and claims.has_group_rules()):
            raise _groups_unknown()
    identity.login, identity.groups = profile.login or identity.login, profile.groups or []
    identity.needs_id_token = profile.needs_id_token
    identity.problem = str(_groups_unknown()) if profile.groups is None else ""
    identity.checked_at = timezone.now()
    provider_groups.follow_person(identity.user, identity.groups)
    save_verdict(identity, None if is_allowed else Pause.NOT_ALLOWED)


def save_verdict(identity: Identity, pause: Pause | None) -> None:
    """Save the identity as paused or, with None, as confirmed now. The caller holds the account's lock."""
    user, was_paused = identity.user, identity.is_paused
    if pause and not identity.pause:
        accounts.end_sessions(user)
        history.record_for_account(history.SIGN_ON, Action.ACCOUNT_PAUSED, user, key="", comment=pause.label)
    elif was_paused and not pause:
        history.record_for_account(history.SIGN_ON, Action.ACCOUNT_RESUMED, user, key="")
    identity.pause = pause or ""
    if not pause:
        identity.confirmed_at = timezone.now()
    identity.save()


def _attach(user: User, profile: Profile) -> None:
    identity = Identity(
        user=user, issuer=settings.OIDC_ISSUER, subject=profile.subject, is_invited=not profile.matches_a_rule()
    )
    _keep_refresh_token(identity, profile)
    try:
        with write_transaction():
            identity.save()
    except IntegrityError:
        raise _taken() from None
    # This also ends the sessions that the password began, and the links to reset it.
    user.set_unusable_password()
    user.email = user.email or profile.email
    if not user.get_full_name():
        user.first_name, _, user.last_name = profile.name.partition(" ")
    user.save(update_fields=["password", "email", "first_name", "last_name"])
    history.record_for_account(user, Action.ACCOUNT_LINKED, user, key=identity.subject, issuer=identity.issuer)
    apply_profile(identity, profile)


def _keep_refresh_token(identity: Identity, profile: Profile) -> None:
    identity.refresh_token = encrypt(profile.refresh_token) if profile.refresh_token else ""
    identity.may_be_spent = False


def _check_is_free(profile: Profile) -> None:
    if selectors.identities_of(profile.subject).exists():
        raise _taken()


def _taken() -> Conflict:
    return Conflict(f"You already have an account here through {provider_name()}. Sign in to that one.")


def _not_allowed(profile: Profile) -> PermissionDenied:
    has_domain_rules = any(rule.startswith("domain:") for rule in settings.OIDC_ALLOW)
    aside = " It has not verified your address or domain." if has_domain_rules and not profile.domain else ""
    advice = "Ask a project's maintainer for an invitation." if claims.admits_invited() else "Ask its operator."
    who = profile.login or profile.subject
    return PermissionDenied(f"{provider_name()} knows you as {who}, whom this server does not let in.{aside} {advice}")


def _groups_unknown() -> ProviderFault:
    return ProviderFault(
        f"{provider_name()} did not list the account's groups in the claim “{settings.OIDC_GROUPS_CLAIM}”, as happens "
        "when there are too many. Its administrator can limit them to those that Shortlist uses."
    )
