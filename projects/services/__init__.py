"""Every write to projects, members, tokens and feature flags."""
