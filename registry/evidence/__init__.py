"""What is known about a version: its figures, how it compares with another, and what a reviewer is shown."""
