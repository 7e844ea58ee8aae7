"""The pages under Analyze > Model experiments."""
