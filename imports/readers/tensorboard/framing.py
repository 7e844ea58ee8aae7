"""Cuts an event file into its records, and checks them.

A record is a 64-bit length, that length's checksum, the data, and the data's checksum. All are little-endian.
"""

import os
import re
import struct
from collections.abc import Callable, Iterator
from typing import BinaryIO

from google_crc32c import value as crc32c

from imports.event_records import Position

BLOCK_BYTES = 256 * 1024
MAX_RECORD_BYTES = 256 * 1024**2

_HEADER = struct.Struct("<QI")
_CHECKSUM = struct.Struct("<I")
_OVERHEAD = _HEADER.size + _CHECKSUM.size
# The high half of a length is zero, and the low half is not.
_MAYBE_HEADER = re.compile(rb"(?=(?!\0{4})....\0{4}....)", re.DOTALL)


def checksum(data: bytes) -> int:
    """Return the CRC-32C of the data, masked as the format asks."""
    crc: int = crc32c(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


class RecordReader:
    """Reads the records that a file has when this is made. `on_damage` is told of each stretch that is passed over."""

    def __init__(self, file: BinaryIO, start: Position, on_damage: Callable[[str], None]) -> None:
        self._file, self._on_damage = file, on_damage
        self.size = file.seek(0, os.SEEK_END)
        is_valid = start.offset >= _OVERHEAD and self._read(start.offset - 4, 4) == _CHECKSUM.pack(start.checksum)
        self.position = start if is_valid else Position()
        """After the last record that was given out."""
        self.is_cut = False
        """Whether the file ends inside a record. It is known once all blocks are read."""
        self._lengths: dict[bytes, int] = {}

    def blocks(self, block_bytes: int = BLOCK_BYTES) -> Iterator[list[bytes]]:
        """Yield the data of the whole, sound records, some at a time."""
        offset, wanted = self.position.offset, block_bytes
        while offset < self.size:
            block = self._read(offset, wanted)
            records, used = self._split(block)
            if records:
                offset, wanted = offset + used, block_bytes
                self.position = Position(offset, *_CHECKSUM.unpack_from(block, used - 4))
                yield records
                continue
            length = self._length(block[: _HEADER.size])
            if len(block) < _HEADER.size:
                break
            if length is None or length + _OVERHEAD <= len(block):
                offset = self._skip(offset, "are damaged")
            elif length > MAX_RECORD_BYTES:
                offset = self._skip(offset, f"hold a record that claims {length:,} bytes, which is too many")
            elif offset + length + _OVERHEAD > self.size or len(block) < wanted:
                break
            else:
                wanted = length + _OVERHEAD
        self.is_cut = offset < self.size

    def _split(self, block: bytes) -> tuple[list[bytes], int]:
        """Return the records up to the first that is cut or damaged, and the bytes that they take."""
        records, at, size = [], 0, len(block)
        lengths, stored_checksum = self._lengths, _CHECKSUM.unpack_from
        while True:
            start = at + 12
            if (length := lengths.get(block[at:start])) is None and (length := self._length(block[at:start])) is None:
                break
            if (end := start + length) + 4 > size:
                break
            data = block[start:end]
            if checksum(data) != stored_checksum(block, end)[0]:
                break
            records.append(data)
            at = end + 4
        return records, at

    def _length(self, header: bytes) -> int | None:
        """Return the length in a sound header. Most records have one of a few, so short ones are remembered."""
        if len(header) < _HEADER.size:
            return None
        length, stored = map(int, _HEADER.unpack(header))
        if checksum(header[:8]) != stored:
            return None
        if length < 1024:
            self._lengths[header] = length
        return length

    def _skip(self, start: int, reason: str) -> int:
        """Report the bytes up to the next sound header, and return where that is."""
        end = self._find_header(start + 1)
        is_foreign = start == 0 and end == self.size
        self._on_damage(
            "it is no event file, or is damaged throughout."
            if is_foreign
            else f"the bytes {start:,} to {end:,} of its {self.size:,} {reason}."
        )
        return end

    def _find_header(self, start: int) -> int:
        for offset in range(start, self.size, BLOCK_BYTES):
            block = self._read(offset, BLOCK_BYTES + _HEADER.size - 1)
            for found in _MAYBE_HEADER.finditer(block):
                if self._length(block[found.start() : found.start() + _HEADER.size]) is not None:
                    return offset + found.start()
        return self.size

    def _read(self, offset: int, count: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(max(min(count, self.size - offset), 0))
