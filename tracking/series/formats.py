"""What frames and chunks share as stored bytes: a checksum, a version, and little-endian columns."""

import sys
import zlib
from array import array
from typing import Any

from protocol.errors import InternalError

VERSION = 1


class Damaged(InternalError):
    """Stored points do not match their checksum."""


def seal(*parts: bytes) -> bytes:
    """Join the parts behind their checksum and the format's version."""
    body = b"".join([bytes([VERSION]), *parts])
    return zlib.crc32(body).to_bytes(4, "little") + body


def unseal(stored: bytes) -> bytes:
    """Return what was sealed."""
    is_whole = isinstance(stored, bytes) and zlib.crc32(stored[4:]).to_bytes(4, "little") == stored[:4]
    if not is_whole or stored[4:5] != bytes([VERSION]):
        raise Damaged("Some stored points of this metric are damaged. `shortlist verify` says which.")
    return stored[5:]


def column_bytes(column: "array[Any]") -> bytes:
    if sys.byteorder == "big":
        (column := column[:]).byteswap()
    return column.tobytes()


def read_column(typecode: str, raw: bytes | bytearray) -> "array[Any]":
    column = array(typecode, raw)
    if sys.byteorder == "big":
        column.byteswap()
    return column
