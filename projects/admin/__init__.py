"""The admin of people, projects and tokens. Importing these modules registers them."""

from projects.admin import projects, tokens, users

__all__ = ["projects", "tokens", "users"]
