"""Every write to models, versions and aliases. Each starts by locking the model."""
