"""Reads the inputs and outputs of a span as a conversation, whichever library wrote them."""
