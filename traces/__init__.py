"""Traces, their spans, and what people and scorers made of them."""
