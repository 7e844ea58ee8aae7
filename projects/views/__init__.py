"""The pages of people, members, tokens and settings."""
