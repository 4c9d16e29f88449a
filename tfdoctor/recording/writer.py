"""Writes one process's stream: rare events are appended, hot counters change in place.

It runs inside the script, so it needs the standard library alone and survives any failed write.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import mmap
import os
from _thread import RLock
from json import dumps
from os import close, urandom, write
from os import open as open_descriptor
from time import time
from typing import Any, Callable, Sequence

from . import layout
from .counters import Counters, Series, counters_type, unrecorded

# Bound at import, because the script may replace what the modules hold.
_map_file = mmap.mmap
_CREATE = os.O_CREAT | getattr(os, "O_BINARY", 0)
_OWNER_ONLY = 0o600
_CELLS = layout.COUNTERS_BYTES // layout.CELL_BYTES


class Writer:
    """A stream's two files. They are made at the first event, after which `on_open` is called."""

    def __init__(self, folder: str, name: str = "", on_open: Callable[[], None] | None = None) -> None:
        self.name = name or f"{os.getpid()}-{urandom(4).hex()}"
        self._stem = os.path.join(folder, self.name)
        self._on_open = on_open
        self._lock = RLock()
        self._space: Any = None
        self._header: Any = None
        self._next_cell = layout.FIRST_FREE_CELL
        self._bytes_written = 0
        self._torn = False

    @property
    def opened(self) -> bool:
        return self._space is not None

    def path(self, suffix: str) -> str:
        return self._stem + suffix

    def event(self, kind: str, **fields: object) -> None:
        self.open()
        text = dumps({"kind": kind, "time": time(), **fields}, ensure_ascii=False, separators=(",", ":"))
        self._append(text.encode("utf-8", "replace") + b"\n")

    def counters(self, kind: str, names: tuple[str, ...], **fields: object) -> Counters:
        """Write an event whose `names` are counters, all starting at 0."""
        cell = self._reserve(len(names))
        if cell is None:
            return unrecorded(names)
        self.event(kind, counters={"cell": cell, "names": names}, **fields)
        return counters_type(names).from_buffer(self._space, cell * layout.CELL_BYTES)

    def series(
        self,
        kind: str,
        names: tuple[str, ...],
        columns: Sequence[str],
        rows: int,
        spacing: float = 1,
        **fields: object,
    ) -> tuple[Counters, Series]:
        """Write an event that has counters and a series of at most `rows` rows."""
        size = 1 + rows * len(columns)
        cell = self._reserve(size)
        if cell is None:
            return unrecorded(names), Series((ctypes.c_double * size)(), len(columns), spacing)
        counters = self.counters(kind, names, series={"cell": cell, "names": columns}, **fields)
        cells = (ctypes.c_double * size).from_buffer(self._space, cell * layout.CELL_BYTES)
        return counters, Series(cells, len(columns), spacing)

    def append_rows(self, suffix: str, rows: Sequence[Sequence[str]]) -> None:
        """Add to a side file of one JSON array a line, which is outside the stream's size limit."""
        text = "".join(dumps(row) + "\n" for row in rows)
        self._write(suffix, os.O_WRONLY | os.O_APPEND, text.encode())

    def flush(self) -> None:
        """Save the counters where the file system refused to map them."""
        if isinstance(self._space, bytearray):
            with contextlib.suppress(OSError):
                self._write(layout.COUNTERS, os.O_WRONLY, bytes(self._space))

    def open(self) -> None:
        if self._space is not None:
            return
        with self._lock:
            if self._space is not None:
                return
            failure = None
            space: Any = bytearray(layout.COUNTERS_BYTES)
            try:
                # Real blocks, not a sparse file: a store into a hole on a full disk is a SIGBUS.
                self._write(layout.COUNTERS, os.O_WRONLY, space)
                space = self._map()
            except (OSError, ValueError) as error:
                failure = error
            self._header = (ctypes.c_double * layout.FIRST_FREE_CELL).from_buffer(space)
            self._space = space
            if self._on_open:
                self._on_open()
            if failure:
                self.event("counters-unmapped", reason=getattr(failure, "strerror", None) or str(failure))

    def _map(self) -> mmap.mmap:
        descriptor = open_descriptor(self._stem + layout.COUNTERS, os.O_RDWR)
        try:
            return _map_file(descriptor, layout.COUNTERS_BYTES)
        finally:
            close(descriptor)

    def _reserve(self, cells: int) -> int | None:
        self.open()
        with self._lock:
            first = self._next_cell
            if first + cells > _CELLS:
                self._lose(errno.EFBIG)
                return None
            self._next_cell = first + cells
            return first

    def _append(self, line: bytes) -> None:
        if self._bytes_written + len(line) > layout.EVENTS_BYTES:
            self._lose(errno.EFBIG)
            return
        self._bytes_written += len(line)
        try:
            self._write(layout.EVENTS, os.O_WRONLY | os.O_APPEND, b"\n" + line if self._torn else line)
            self._torn = False
        except OSError as error:
            self._torn = True
            self._lose(error.errno or errno.EIO)

    def _write(self, suffix: str, flags: int, data: bytes) -> None:
        # Opened anew each time: a descriptor that the script closed could come to name the script's file.
        descriptor = open_descriptor(self._stem + suffix, flags | _CREATE, _OWNER_ONLY)
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[write(descriptor, rest) :]
        finally:
            close(descriptor)

    def _lose(self, reason: int) -> None:
        self._header[layout.LOST_CELL] += 1
        self._header[layout.ERRNO_CELL] = reason
