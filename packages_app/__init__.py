"""Packages, their files, and the blobs that hold the bytes."""
