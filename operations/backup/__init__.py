"""Backups that do not depend on the database or the storage. docs/backup.md describes the format."""
