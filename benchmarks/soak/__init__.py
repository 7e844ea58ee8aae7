"""Two nodes under steady use and repeated kills. `python -m benchmarks.soak` runs it."""
