"""The admin site itself, and the actions that span apps."""
