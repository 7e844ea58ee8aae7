"""Every write to experiments, candidates and logged models."""
