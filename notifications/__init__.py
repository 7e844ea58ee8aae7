"""Tells people and other services of events: in an inbox, by mail and by webhooks."""
