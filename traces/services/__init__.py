"""The writes to traces: their info, spans, assessments and links, and their deletion."""
