"""The admin of this app's tables, and the actions that span apps. Importing `tables` registers them."""

from operations.admin import tables

__all__ = ["tables"]
