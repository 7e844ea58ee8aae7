"""Stores the points of metrics. No other code knows how: docs/series.md describes it."""
