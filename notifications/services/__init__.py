"""Every write to webhooks, inboxes and the queue of mail."""
