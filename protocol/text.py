"""Makes text from JSON fit to be sent or stored."""


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can spell and UTF-8 cannot."""
    return text.encode(errors="replace").decode()
