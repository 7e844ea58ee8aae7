"""Metrics for Prometheus. Nothing in here is imported unless SHORTLIST_METRICS_TOKEN is set."""
