"""Writes events, counters and series to a stream. The kinds and fields are those of the classes in `events/`."""

from __future__ import annotations

import ctypes
import itertools
from json import dumps
from typing import NamedTuple, Sequence

from . import layout
from .counters import Counters, Series, counters_type, unrecorded
from .stream_files import StreamFiles, encode_event
from .vocabulary import Area

_site_numbers = itertools.count(1)


class SourceFrame(NamedTuple):
    file: str
    line: int
    function: str
    source: str


class Writer:
    def __init__(self, files: StreamFiles, area: Area = Area.PROCESS) -> None:
        """What it writes is taken from the share of `area`."""
        self.files = files
        self._area = area

    def event(self, kind: str, **fields: object) -> None:
        # First, so that the event's time comes after the stream's start.
        self.files.open()
        self.files.append(self._area, encode_event(kind, fields))

    def counters(self, kind: str, names: tuple[str, ...], **fields: object) -> Counters:
        """Write an event whose fields `names` are counters, all starting at 0. The reader gets their last values."""
        cell = self.files.reserve(self._area, len(names))
        if cell is None:
            return unrecorded(names)
        self.event(kind, counters={"cell": cell, "names": names}, **fields)
        return self.files.view(counters_type(names), cell)

    def series(
        self,
        kind: str,
        names: tuple[str, ...],
        columns: Sequence[str],
        rows: int,
        spacing: float = 1,
        **fields: object,
    ) -> tuple[Counters, Series]:
        """Write an event that has counters, and whose field `points` is a series of at most `rows` rows."""
        size = 1 + rows * len(columns)
        cell = self.files.reserve(self._area, size)
        if cell is None:
            return unrecorded(names), Series((ctypes.c_double * size)(), len(columns), spacing)
        counters = self.counters(kind, names, series={"cell": cell, "names": columns}, **fields)
        return counters, Series(self.files.view(ctypes.c_double * size, cell), len(columns), spacing)

    def stack(self, frames: tuple[SourceFrame, ...]) -> object:
        """The value for a `Stack` field. The frames are stored once, however many events refer to them."""
        if not frames:
            return []
        files = self.files
        with files.lock:
            files.open()
            if frames not in files.call_sites:
                number = next(_site_numbers)
                fields = {"number": number, "frames": [frame._asdict() for frame in frames]}
                if not files.append(self._area, encode_event(layout.CALL_SITE, fields)):
                    return []
                files.call_sites[frames] = number
        return {layout.CALL_SITE: files.call_sites[frames]}

    def append_rows(self, suffix: str, rows: Sequence[Sequence[str]]) -> None:
        """Add to a side file that has one JSON array on each line."""
        self.files.append_to_side_file(suffix, "".join(dumps(row) + "\n" for row in rows).encode())
