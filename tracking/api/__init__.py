"""MLflow's tracking routes. Each reads top to bottom: parse, call a service, render."""
