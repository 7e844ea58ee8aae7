"""MLflow's webhook routes, and those of a person's notifications."""
