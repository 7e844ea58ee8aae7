"""The actor: who is acting, in which project, with which rights. Every service takes one."""

from dataclasses import dataclass

from projects.models import Feature, Project, Role, User, Visibility
from protocol.errors import EndpointNotFound, NotFound, PermissionDenied


@dataclass(frozen=True, slots=True)
class Actor:
    project: Project
    role: Role
    name: str
    """Recorded as the author of what the actor writes."""
    user_id: int | None = None
    token_id: int | None = None
    read_only: bool = False
    disabled_features: frozenset[Feature] = frozenset()
    is_import: bool = False
    """It repeats what happened on another server. The history says so, and webhooks do not hear of it again."""

    @classmethod
    def operator(cls, project: Project, name: str = "operator") -> "Actor":
        """Return the actor for someone at the server's command line, who may do anything."""
        return cls(project, Role.OWNER, name)

    def can(self, role: Role) -> bool:
        """Say whether the actor has this role, and a scope that lets them use it."""
        return self.role >= role and not (self.read_only and role > Role.REPORTER)

    def require(self, role: Role) -> None:
        """Raise PermissionDenied unless the actor `can` act in this role."""
        if self.role < role:
            raise PermissionDenied(
                f"This needs the {role.name.lower()} role in {self.project.path}; yours is {self.role.name.lower()}."
            )
        if not self.can(role):
            raise PermissionDenied("This needs a token with the api scope; yours has read_api.")

    def require_person(self, deed: str) -> None:
        """Refuse a project token. What it granted would outlive its maker's leaving, and have nobody behind it."""
        if self.token_id and not self.user_id:
            raise PermissionDenied(f"Only a person can {deed}, not a project token. Use a personal token.")

    def require_feature(self, feature: Feature) -> None:
        if feature in self.disabled_features:
            raise EndpointNotFound(f"404 Not Found: the feature {feature.value} is disabled for this project.")


def require_superuser(user: User | None) -> None:
    """Refuse a change to the whole server, unless it is by a superuser or, with None, by the operator."""
    if user and not (user.is_superuser and user.is_active):
        raise PermissionDenied("This needs a superuser.")


def effective_role(project: Project, granted: int | None, *, signed_in: bool = True) -> Role:
    """Return the granted role, or else what the project's visibility gives. With neither, raise NotFound."""
    if granted is not None:
        return Role(granted)
    if project.visibility == Visibility.PUBLIC or (project.visibility == Visibility.INTERNAL and signed_in):
        return Role.GUEST
    raise project_not_found()


def project_not_found() -> NotFound:
    return NotFound("404 Project Not Found")
