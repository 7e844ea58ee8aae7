"""Every write to packages and blobs."""
