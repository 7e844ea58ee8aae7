"""The route that describes a project."""
