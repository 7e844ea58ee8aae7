"""The statements of the busy paths, by hand. Everything else uses the ORM."""
