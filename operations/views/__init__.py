"""Pages and probes that belong to no one app."""
