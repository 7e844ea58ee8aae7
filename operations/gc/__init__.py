"""Frees what nothing uses any more."""
