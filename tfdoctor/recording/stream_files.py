"""One stream's files: rare events are appended to one, and counters change in place in the other.

This runs inside the program, so it needs only the standard library and survives any failed write.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
from _thread import RLock
from json import dumps
from os import close, urandom, write
from os import open as open_descriptor
from time import time
from typing import Any, Callable, Collection

from . import layout
from .shares import Shares
from .space import has_room, map_file
from .vocabulary import Area

_CREATE = os.O_CREAT | getattr(os, "O_BINARY", 0)
_OWNER_ONLY = 0o600


def encode_event(kind: str, fields: dict[str, object]) -> bytes:
    text = dumps({"kind": kind, "time": time(), **fields}, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-8", "replace") + b"\n"


class StreamFiles:
    """The files are made when they are first needed, and then `on_open` is called. `areas` share their space."""

    def __init__(
        self,
        folder: str,
        name: str = "",
        on_open: Callable[[], None] | None = None,
        areas: Collection[Area] = (Area.PROCESS,),
        parent: StreamFiles | None = None,
    ) -> None:
        self.lock = RLock()
        # The number under which each call site has been stored.
        self.call_sites: dict[object, int] = {}
        self._folder = folder
        self._stem = os.path.join(folder, name or f"{os.getpid()}-{urandom(4).hex()}")
        self._on_open = on_open
        self._space: Any = None
        # Losses are counted here. A forked child that cannot make its own files counts them in its parent's.
        self._header: Any = parent._header if parent else None
        self._next_cell = layout.FIRST_FREE_CELL
        self._event_bytes = Shares(layout.EVENTS_BYTES, areas)
        self._cells = Shares(layout.CELLS - layout.FIRST_FREE_CELL, areas)
        self._full: set[Area] = set()
        self._torn = False
        self._view_types: dict[type, Any] = {}
        self._detached = False

    @property
    def opened(self) -> bool:
        return self._space is not None

    def path(self, suffix: str) -> str:
        return self._stem + suffix

    def open(self) -> None:
        if self._space is not None or self._detached:
            return
        with self.lock:
            if self._space is not None:
                return
            if self._is_refused():
                self._detached = True
                return
            failure = None
            space: Any = bytearray(layout.COUNTERS_BYTES)
            try:
                # Real blocks, not a sparse file: a store into a hole on a full disk is a SIGBUS.
                self._write(layout.COUNTERS, os.O_WRONLY, space)
                space = self._map()
            except (OSError, ValueError) as error:
                failure = error
            if self._header is None or not isinstance(failure, PermissionError):
                self._header = (ctypes.c_double * layout.FIRST_FREE_CELL).from_buffer(space)
            self._space = space
            if self._on_open:
                self._on_open()
            if failure:
                reason = getattr(failure, "strerror", None) or str(failure)
                self.append(Area.PROCESS, encode_event("counters-unmapped", {"reason": reason}))

    def append(self, area: Area, line: bytes) -> bool:
        """Add one event. Returns whether it was written."""
        self.open()
        if self._detached:
            return False
        if not self._event_bytes.take(area, len(line)):
            self._overflow(area)
            return False
        try:
            # After a write that failed halfway, the next event must begin on a new line.
            self._write(layout.EVENTS, os.O_WRONLY | os.O_APPEND, b"\n" + line if self._torn else line)
        except OSError as error:
            self._torn = True
            self._lose(error.errno or errno.EIO)
            return False
        self._torn = False
        return True

    def reserve(self, area: Area, cells: int) -> int | None:
        """The first of this many unused cells, or None if there is no room."""
        self.open()
        if self._detached:
            return None
        with self.lock:
            if not self._cells.take(area, cells):
                self._overflow(area)
                return None
            first = self._next_cell
            self._next_cell = first + cells
            return first

    def view(self, ctypes_type: type, cell: int) -> Any:
        """An object of this type whose memory is the file's, from `cell` on."""
        # It is of a subclass that only this stream uses, so that `detach` can reach all of them at once.
        own_type = self._view_types.get(ctypes_type)
        if own_type is None:
            own_type = self._view_types.setdefault(ctypes_type, type("View", (ctypes_type,), {"__slots__": ()}))
        return own_type.from_buffer(self._space, cell * layout.CELL_BYTES)

    def detach(self) -> None:
        """In a forked child: ignore all later writes, since the files and the mapped memory are the parent's."""
        self._detached = True
        # Another of the parent's threads may have held it.
        self.lock = RLock()
        for view_type in self._view_types.values():
            view_type.__setattr__ = view_type.__setitem__ = lambda *_: None

    def append_to_side_file(self, suffix: str, data: bytes) -> None:
        """A side file is outside the stream's limit on size."""
        if not self._detached:
            self._write(suffix, os.O_WRONLY | os.O_APPEND, data)

    def flush(self) -> None:
        """Save the counters where the file system refused to map them."""
        if isinstance(self._space, bytearray):
            with contextlib.suppress(OSError):
                self._write(layout.COUNTERS, os.O_WRONLY, bytes(self._space))

    def _is_refused(self) -> bool:
        with contextlib.suppress(OSError):
            if not has_room(self._folder):
                close(open_descriptor(os.path.join(self._folder, layout.FULL), os.O_WRONLY | _CREATE, _OWNER_ONLY))
                return True
        return False

    def _map(self) -> Any:
        descriptor = open_descriptor(self._stem + layout.COUNTERS, os.O_RDWR)
        try:
            return map_file(descriptor, layout.COUNTERS_BYTES)
        finally:
            close(descriptor)

    def _write(self, suffix: str, flags: int, data: bytes) -> None:
        # Opened anew each time: a descriptor that the script closed could come to name the script's file.
        descriptor = open_descriptor(self._stem + suffix, flags | _CREATE, _OWNER_ONLY)
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[write(descriptor, rest) :]
        finally:
            close(descriptor)

    def _overflow(self, area: Area) -> None:
        if area == Area.PROCESS:
            # Faults are written in this area, so there is no room for one. The whole stream is incomplete.
            self._lose(errno.EFBIG)
        elif area not in self._full:
            self._full.add(area)
            reason = f"the recording is incomplete: its share for {area} is full"
            self.append(Area.PROCESS, encode_event("fault", {"area": area, "reason": reason}))

    def _lose(self, reason: int) -> None:
        self._header[layout.LOST_CELL] += 1
        self._header[layout.ERRNO_CELL] = reason
