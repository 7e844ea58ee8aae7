"""How a route is described. Every module here whose name ends in `_routes` has a list of them, named ROUTES.

URLs and arguments may name what world.py makes, such as {run} or {model_pk}.
"""

from dataclasses import dataclass, field

from projects.models import Feature, Role

ANYONE, SIGNED_IN = "anyone", "signed in"
ANY_TOKEN, SUPERUSER = "any token", "superuser"
TRACKING, REGISTRY = Feature.TRACKING, Feature.REGISTRY


@dataclass
class Route:
    method: str
    url: str
    needs: Role | str
    """The lowest role that may; or, outside a project, ANYONE, ANY_TOKEN, SIGNED_IN (a person) or SUPERUSER."""
    arguments: dict | bytes = field(default_factory=dict)
    features: tuple = ()
    """It answers 404 while any of these is off."""
    status: int | None = None
    """What a caller who may gets. By default 200, or 302 for a form that is posted."""
    in_person: bool = False
    """A project token is refused, whatever its role."""

    def __str__(self):
        return f"{self.method} {self.url}"
