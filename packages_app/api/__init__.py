"""Files over HTTP, for the API and the pages alike."""
