"""Stored scorers and label schemas: what each may hold, and how they are found."""
