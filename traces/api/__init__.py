"""MLflow's routes for traces, and the one for OpenTelemetry's exporters."""
