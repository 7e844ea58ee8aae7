"""Webhooks: what MLflow's events hold, where they may go, and how they get there."""
