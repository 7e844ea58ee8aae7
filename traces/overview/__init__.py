"""An experiment's traces in figures, over time: for its overview, and for MLflow's `traces/metrics`."""
