"""What crosses the wire: MLflow's JSON shapes, and the errors, limits, addresses and filters that all layers share."""
