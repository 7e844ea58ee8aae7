"""The pages under Deploy > Model Registry."""
