"""The admin of people, projects and tokens. Importing these modules registers them."""

from projects.admin import features, history, projects, tokens, users

__all__ = ["features", "history", "projects", "tokens", "users"]
