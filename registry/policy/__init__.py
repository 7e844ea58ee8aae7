"""Release policies: their rules, their checks, and whose approval counts. Nothing here writes."""
