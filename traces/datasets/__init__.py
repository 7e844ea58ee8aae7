"""Evaluation datasets: what a record is, how they are found, and which ones an evaluation ran on."""
