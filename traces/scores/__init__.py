"""What feedback counts for: one rule for the headings, filters, sorts, means and comparisons."""
