"""Translates between the records of `traces.records` and each form in which clients send and expect them."""
