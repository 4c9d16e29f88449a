"""Reads the bytes of a log, whether it is packed or not, and as far as it can be read."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO

from ..recording.model import UnusableInput

_OPENERS: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_OTHER_PACKERS = {b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}


class LogFile:
    def __init__(self, file: BinaryIO, name: str) -> None:
        self.name = name
        # A packed file ended early, or is damaged after its start.
        self.is_cut = False
        self._has_given = False
        self._reader: Any = io.BufferedReader(file)
        start = self._reader.peek(8)
        for magic, tool in _OTHER_PACKERS.items():
            if start.startswith(magic):
                raise UnusableInput(f"{name} is packed with {tool}; use: {tool} -dc FILE | tfdoctor logs -")
        opener = next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), None)
        self._is_packed = opener is not None
        self._reader = opener(self._reader) if opener else self._reader

    def read(self, size: int) -> bytes:
        data = bytearray()
        try:
            # A bit at a time, since a read that fails gives nothing of what it had unpacked.
            while len(data) < size and not self.is_cut and (part := self._reader.read1(size - len(data))):
                data += part
                self._has_given = True
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if not (self._is_packed and self._has_given):
                raise UnusableInput(f"cannot read {self.name}: {getattr(error, 'strerror', None) or error}") from None
            self.is_cut = True
        return bytes(data)
