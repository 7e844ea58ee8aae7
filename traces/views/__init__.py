"""The pages of traces. Each reads a bounded part of what is stored, however large a trace or a value is."""
