"""Turns what the client sends about a run into calls of the services."""
