"""What all API views share, and the route that describes a project."""
