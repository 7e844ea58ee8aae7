"""Numbers of bytes as people write them. A KB is 1,024 bytes, as on every page."""

import re
from decimal import Decimal

UNITS = ("bytes", "KB", "MB", "GB", "TB", "PB")
MAX_BYTES = 1024**6

_SIZE = re.compile(r"([0-9]{1,19}(?:\.[0-9]{1,30})?)\s*(?:([kmgtp])(?:i?b)?|b|bytes?)", re.IGNORECASE | re.ASCII)


def parse_size(text: str) -> int:
    """Return the bytes in a size such as `500 GB`, or raise ValueError. Without a unit, only 0 is clear."""
    if text.strip() == "0":
        return 0
    if not (match := _SIZE.fullmatch(" ".join(text.split()))):
        raise ValueError("Write a number and its unit, such as 500 GB or 1.5 TB.")
    if (size := int(Decimal(match[1]) * 1024 ** " kmgtp".index((match[2] or " ").lower()))) > MAX_BYTES:
        raise ValueError(f"The most is {format_size(MAX_BYTES)}.")
    return size


def parse_quota(text: str) -> int | None:
    """Like `parse_size`, but the word `none` gives None."""
    return None if text.strip().lower() == "none" else parse_size(text)


def format_size(size: int) -> str:
    """Return the size to one decimal of its largest unit."""
    power = min(max(size.bit_length() - 1, 0) // 10, len(UNITS) - 1)
    return f"{size / 1024**power:.1f}".removesuffix(".0") + f" {'byte' if size == 1 else UNITS[power]}"


def spell_size(size: int) -> str:
    """Return a short text that `parse_size` reads as this very size."""
    return text if parse_size(text := format_size(size)) == size else f"{size} bytes"
