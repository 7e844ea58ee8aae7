"""The pages of inboxes, mail addresses and webhooks."""
