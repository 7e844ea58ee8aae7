"""The admin of people, roles, tokens, feature flags and the history. That of projects is in `operations`."""

from projects.admin import credentials, features, members, people, records
from projects.admin.features import set_feature

__all__ = ["credentials", "features", "members", "people", "records", "set_feature"]
