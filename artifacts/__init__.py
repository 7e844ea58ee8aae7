"""From a file's address to its package: both file APIs, the browser and previews."""
