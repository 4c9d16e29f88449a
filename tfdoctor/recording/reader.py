"""Reads a recording's folder, even while it is being written or after a crash."""

import array
import errno
import json
import math
import os
from pathlib import Path
from typing import Any

import msgspec

from . import layout
from .events.process import CountersUnmapped, ProcessEnded
from .manifest import parse_manifest
from .model import Launch, Manifest, Stream, UnusableInput
from .schema import typed_event

_MANIFEST_BYTES = 4 << 20
UNREADABLE = (msgspec.MsgspecError, ValueError, TypeError, LookupError, AttributeError, RecursionError)


class LineDecoder:
    """Decodes the lines of one stream, in order, and puts each call site where an event refers to it."""

    def __init__(self) -> None:
        self._call_sites: dict[int, object] = {}
        self._json = json.JSONDecoder(object_hook=self._resolve)

    def decode(self, line: bytes) -> dict[str, Any] | None:
        """The fields of an event, or None for a line that stores a call site."""
        fields: dict[str, Any] = self._json.decode(line.decode())
        if fields["kind"] != layout.CALL_SITE:
            return fields
        self._call_sites[fields["number"]] = fields["frames"]
        return None

    def _resolve(self, fields: dict[str, Any]) -> object:
        return self._call_sites[fields[layout.CALL_SITE]] if layout.CALL_SITE in fields else fields


def read_manifest(folder: Path) -> Manifest:
    if not folder.exists():
        raise UnusableInput(f"no such recording: {folder}")
    if not (folder / layout.MANIFEST).is_file():
        raise UnusableInput(f"{folder} is not a tfdoctor recording: it has no {layout.MANIFEST}")
    return parse_manifest(_read(folder / layout.MANIFEST, _MANIFEST_BYTES), folder)


def read_launch(folder: Path, manifest: Manifest | None = None) -> Launch:
    """Read `folder`. The watcher passes its own `manifest`, which a full disk may have kept unsaved."""
    try:
        launch = Launch(manifest or read_manifest(folder), folder=str(folder.absolute()))
        launch.manifest.injected |= (folder / layout.INJECTED).exists()
        names = {path.stem for suffix in (layout.EVENTS, layout.COUNTERS) for path in folder.glob(f"*{suffix}")}
        for name in sorted(names):
            stream = _read_stream(folder, name)
            if name == layout.WATCHER:
                launch.watcher = stream
            else:
                launch.streams.append(stream)
        if (folder / layout.FULL).exists():
            limits = f"{layout.RECORDING_BYTES >> 20} MiB or {layout.MAX_STREAMS:,} processes"
            launch.watcher.gap = f"later processes were not recorded, since a recording holds at most {limits}"
    except OSError as error:
        raise UnusableInput(f"cannot read {error.filename or folder}: {error.strerror}") from None
    return launch


def _read(path: Path, limit: int) -> bytes:
    if not path.is_file():
        return b""
    if path.stat().st_size > limit:
        raise UnusableInput(f"{path} is larger than the {limit >> 20} MiB that a recording's file can be")
    return path.read_bytes()


def _read_stream(folder: Path, name: str) -> Stream:
    lines = _read(folder / f"{name}{layout.EVENTS}", 2 * layout.EVENTS_BYTES).split(b"\n")
    raw = _read(folder / f"{name}{layout.COUNTERS}", layout.COUNTERS_BYTES)
    if raw.endswith(layout.TRIMMED):
        raw = raw.removesuffix(layout.TRIMMED).ljust(layout.COUNTERS_BYTES, b"\0")
    cells = array.array("d", raw[: len(raw) - len(raw) % layout.CELL_BYTES])
    decoder, events, damaged = LineDecoder(), [], 0
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            fields = decoder.decode(line)
            event = None if fields is None else typed_event(_with_cells(fields, cells))
        except UNREADABLE:
            # An unfinished last line is a write in progress, not damage.
            if number < len(lines):
                damaged += 1
        else:
            if event:
                events.append(event)
    stream = Stream(events)
    stream.gap = _gap(stream, cells, damaged)
    return stream


def _gap(stream: Stream, cells: "array.array[float]", damaged: int) -> str | None:
    unmapped = stream.last(CountersUnmapped)
    if len(cells) * layout.CELL_BYTES < layout.COUNTERS_BYTES:
        cause = unmapped.reason if unmapped else "the disk was full, or a file was cut short"
        return f"the recording is incomplete: {cause}"
    if cells[layout.LOST_CELL]:
        code = cells[layout.ERRNO_CELL]
        if code == errno.EACCES:
            return "a process was not allowed to write to the recording, as happens after a change of user"
        cause = os.strerror(int(code) if code in errno.errorcode else errno.EIO)
        return f"the recording is incomplete: {cause}"
    if unmapped and not stream.last(ProcessEnded):
        return f"counters are saved only at a clean exit on this file system: {unmapped.reason}"
    return f"the recording is damaged: {damaged} of its events cannot be read" if damaged else None


def _with_cells(fields: dict[str, Any], cells: "array.array[float]") -> dict[str, Any]:
    if counters := fields.pop("counters", None):
        fields.update(_row(cells, counters["cell"], counters["names"]))
    if series := fields.pop("series", None):
        fields["points"] = _points(cells, series["cell"], series["names"])
    return fields


def _points(cells: "array.array[float]", first: int, names: list[str]) -> list[dict[str, Any]]:
    points: list[dict[str, Any]] = []
    position = names[0]
    for index in range(int(min(cells[first], len(cells)))):
        row = _row(cells, first + 1 + index * len(names), names)
        # A series caught while it was being thinned repeats earlier rows.
        if not points or row[position] > points[-1][position]:
            points.append(row)
    return points


def _row(cells: "array.array[float]", first: int, names: list[str]) -> dict[str, Any]:
    return {name: _number(cells[first + offset]) for offset, name in enumerate(names)}


def _number(cell: float) -> float | None:
    if not math.isfinite(cell):
        return None
    return int(cell) if cell.is_integer() and abs(cell) < 2**63 else cell
