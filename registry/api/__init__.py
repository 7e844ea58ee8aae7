"""MLflow's registry routes."""
