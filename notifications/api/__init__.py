"""MLflow's webhook routes."""
