"""The routes for projects, and for their usage, quotas and retention rules."""
