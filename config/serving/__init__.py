"""The `serve` command, and all that knows gunicorn."""
