"""Notices the streams that this machine's processes begin, follows them, and trims those whose process has ended."""

import os
import platform
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from ..recording import layout
from ..recording.events import KINDS
from ..recording.events.process import ProcessStarted
from ..recording.model import E
from ..recording.reader import UNREADABLE, LineDecoder
from ..recording.space import pid_namespace


class LocalStreams:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known = {f"{layout.WATCHER}{layout.EVENTS}"}
        self._untrimmed: dict[Path, int] = {}

    def discover(self) -> Iterator[tuple[Path, ProcessStarted]]:
        """The events file and first event of each new one. On a shared disk, another host's pid means nothing."""
        for name in sorted(set(os.listdir(self._folder)) - self._known):
            if name.endswith(layout.EVENTS) and (started := _first_event(self._folder / name)):
                self._known.add(name)
                if (started.host, started.pid_namespace) == (platform.node(), pid_namespace()):
                    self._untrimmed[self._folder / name] = started.pid
                    yield self._folder / name, started

    def trim_ended(self) -> None:
        for events, pid in list(self._untrimmed.items()):
            if not psutil.pid_exists(pid):
                del self._untrimmed[events]
                with suppress(OSError):
                    _trim(events.with_suffix(layout.COUNTERS))


class EventTail:
    """Reads a stream's events as they are written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offset = 0
        self._decoder = LineDecoder()

    def read(self, kind: type[E]) -> list[E]:
        """The events of this kind since the last call. All others are passed over."""
        if self.path.stat().st_size == self._offset:
            return []
        with self.path.open("rb") as file:
            file.seek(self._offset)
            lines = [line for line in file if line.endswith(b"\n")]
        self._offset += sum(map(len, lines))
        events = []
        for line in lines:
            # A damaged line is for the report to mention.
            with suppress(*UNREADABLE):
                fields = self._decoder.decode(line)
                if fields and KINDS.get(fields["kind"]) is kind:
                    events.append(msgspec.convert(fields, kind))
        return events


def _first_event(events: Path) -> ProcessStarted | None:
    with suppress(OSError, msgspec.MsgspecError), events.open("rb") as file:
        return msgspec.json.decode(file.readline(), type=ProcessStarted)
    return None


def _trim(counters: Path) -> None:
    whole = counters.read_bytes()
    used = whole.rstrip(b"\0") + layout.TRIMMED
    if len(used) < len(whole) == layout.COUNTERS_BYTES:
        # Replaced in one step, since a report may be reading it.
        draft = counters.with_suffix(".new")
        draft.touch(mode=0o600)
        draft.write_bytes(used)
        draft.replace(counters)
