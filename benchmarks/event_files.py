"""Writes TensorBoard's event files byte by byte, for the benchmark and the tests. It shares no code with the reader."""

import struct

from google_crc32c import value as crc32c


def masked_crc(data: bytes) -> bytes:
    crc = crc32c(data)
    return struct.pack("<I", ((crc >> 15) + (crc << 17) + 0xA282EAD8) % 2**32)


def header(length: int) -> bytes:
    return (packed := struct.pack("<Q", length)) + masked_crc(packed)


def record(data: bytes) -> bytes:
    return header(len(data)) + data + masked_crc(data)


def varint(number: int) -> bytes:
    number, encoded = number % 2**64, bytearray()
    while number > 127:
        encoded.append(number & 127 | 128)
        number >>= 7
    return bytes([*encoded, number])


def field(number: int, value: int | float | bytes | str) -> bytes:
    """Encode one field of a protobuf message. A float is a double."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 1) + struct.pack("<d", value)
    content = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(content)) + content


def first_record(time: float) -> bytes:
    return record(field(1, time) + field(3, "brain.Event:2"))


def event(time: float, step: int, *values: bytes) -> bytes:
    """Return the record of a summary with these values."""
    summary = b"".join([field(1, value) for value in values])
    return record(field(1, time) + (field(2, step) if step else b"") + field(5, summary))


def plugin(name: str, content: bytes = b"") -> bytes:
    """Return the metadata of a value."""
    return field(9, field(1, field(1, name) + (field(2, content) if content else b"")))


def simple_value(tag: str | bytes, number: float) -> bytes:
    """Return a scalar as PyTorch and tensorboardX write it."""
    return field(1, tag) + b"\x15" + struct.pack("<f", number)


def tensor_value(tag: str | bytes, number: float) -> bytes:
    """Return a scalar as TensorFlow 2 writes it."""
    return field(1, tag) + field(8, b"\x08\x01\x12\x00\x22\x04" + struct.pack("<f", number)) + _SCALARS


_SCALARS = plugin("scalars")
