"""The two file APIs, and the probes that MLflow clients send."""
