"""Compares two evaluations, example by example."""
