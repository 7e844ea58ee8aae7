"""Looks for damage, and changes nothing. Each finding is a sentence that names its project."""
