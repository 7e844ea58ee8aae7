"""Visits the pages in this process."""

from django.test import Client

from projects.models import Member, User


def signed_in(project, role, username=None):
    """A client of a new user, who has this role in the project, or with None, no role."""
    user = User.objects.create_user(username or (role.name.lower() if role else "outsider"))
    if role:
        Member.objects.create(project=project, user=user, role=role)
    client = Client()
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    return client
