"""GitLab's routes for users, groups, members and project tokens."""
