"""The pages of projects and people, and what all pages share."""
