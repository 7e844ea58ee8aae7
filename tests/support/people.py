"""Gives people roles through groups, and calls GitLab's routes as them."""

import json

from django.test import Client

from projects.selectors import actor_for_user
from projects.services import group_roles, groups, tokens
from tests.support.pages import person


def in_group(actor, group, role, username, own_role=None):
    """Make someone who is in the group, and give the group this role in the actor's project."""
    user = person(actor, own_role, username)
    groups.add_members(None, group, [user])
    group_roles.set_role(actor, group, role)
    return user


def project_token_of(project, maker, name, role):
    return tokens.create_project_token(actor_for_user(maker, project), name=name, role=role)[0]


def is_active(row):
    row.refresh_from_db()
    return row.is_active


def gitlab_as(user):
    """Return a function that calls a route under /api/v4/ with a personal token of the user's."""
    return gitlab_with(tokens.create_personal_token(user, name="script")[1])


def gitlab_with(secret):
    client = Client(headers={"Private-Token": secret})

    def call(method, route, /, **body):
        return client.generic(method, f"/api/v4/{route}", json.dumps(body) if body else "", "application/json")

    return call
