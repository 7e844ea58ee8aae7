"""The two file APIs: MLflow's and GitLab's."""
