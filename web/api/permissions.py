"""Decides whether the caller may use a route. Each class raises its own refusal, which says what is missing."""

from typing import Any

from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from protocol.errors import MethodNotAllowed, shorten


class FeaturesAreEnabled(BasePermission):
    """The project has all of the view's `features` switched on."""

    def has_permission(self, request: Request, view: Any) -> bool:
        for feature in view.features:
            view.actor.require_feature(feature)
        return True


class HasRoleForMethod(BasePermission):
    """The view's `roles` list the request's method, and the caller has that role."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if view.method not in view.roles:
            raise MethodNotAllowed(f"This route takes {' or '.join(view.roles)}, not {shorten(view.method, 20)}.")
        view.actor.require(view.roles[view.method])
        return True
