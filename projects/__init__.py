"""Users, projects, members, tokens and feature flags."""
