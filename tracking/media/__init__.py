"""Reads what candidates log besides numbers: images, sounds, tables, histograms and logs."""
