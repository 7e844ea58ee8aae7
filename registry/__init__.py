"""Models and prompts: their versions, aliases and releases."""
