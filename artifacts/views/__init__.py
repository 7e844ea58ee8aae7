"""The artifact browser."""
