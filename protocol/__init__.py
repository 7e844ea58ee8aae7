"""MLflow's wire format: JSON, errors, limits, paging, file addresses and filters. No models."""
