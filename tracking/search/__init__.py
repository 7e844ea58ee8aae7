"""Turns parsed filters and sort keys into SQL, for every kind of search."""
