"""Every write to webhooks and their deliveries."""
