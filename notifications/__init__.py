"""Tells other services of events, by webhooks."""
