"""The admin of whole projects, the trash and the instance. Importing these modules registers them."""

from operations.admin import facts, projects, trash

__all__ = ["facts", "projects", "trash"]
