"""Gives any candidate the shapes that `wandb.Api()` expects of a run."""
