"""Keeps the storage in bounds: what projects use, retention rules, and the freeing of unused bytes."""
