"""Background work, which runs inside `serve`. An app declares its jobs in its `jobs.py`."""
