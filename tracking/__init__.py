"""Experiments, candidates, metrics, datasets, logged models, and search."""
