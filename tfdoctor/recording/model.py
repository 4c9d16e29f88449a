"""A recording in memory. Live runs, saved runs and probes all become this."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar, cast

from msgspec import Struct

from . import layout
from .events.base import Event
from .events.content import Command, FilePath, Host, Text, Word
from .events.process import MemoryUse, ProcessStarted, TensorflowLoaded
from .events.threads import CpuUse
from .vocabulary import Subject

E = TypeVar("E", bound=Event)


class UnusableInput(Exception):
    """Wrong usage or input. The message is for the user, and names the cause."""


class Manifest(Struct, kw_only=True):
    format: Word = layout.FORMAT
    version: int = layout.VERSION
    tfdoctor_version: Text = ""
    # The command that made the recording.
    subject: Word = Subject.RUN
    command: Command = []
    python: FilePath | None = None
    host: Host = ""
    watcher_pid: int | None = None
    started: float = 0.0
    ended: float | None = None
    exit_status: int | None = None
    signal: Word | None = None
    injected: bool = False
    # `run --ops` was given.
    times_ops: bool = False


class Stream:
    """The events of one writer, in order. `gap` says why some are missing, if any are."""

    def __init__(self, events: Iterable[Event] = (), gap: str | None = None) -> None:
        self.events = list(events)
        self.gap = gap
        self._by_type: dict[type, list[Event]] = defaultdict(list)
        for event in self.events:
            self._by_type[type(event)].append(event)

    def all(self, kind: type[E]) -> list[E]:
        return cast(list[E], self._by_type.get(kind, []))

    def last(self, kind: type[E]) -> E | None:
        found = self.all(kind)
        return found[-1] if found else None


@dataclass
class Launch:
    """The facts from one command: what the watcher saw, and each process's own stream."""

    manifest: Manifest
    watcher: Stream = field(default_factory=Stream)
    streams: list[Stream] = field(default_factory=list)
    folder: str | None = None

    @property
    def python(self) -> str | None:
        seen = (start.python for stream in self.streams for start in stream.all(ProcessStarted))
        return self.manifest.python or next(seen, None)


@dataclass(eq=False)
class Process:
    id: int
    launch: Launch
    stream: Stream
    start: ProcessStarted

    @property
    def tensorflow_version(self) -> str:
        loaded = self.last(TensorflowLoaded)
        return loaded.version if loaded else ""

    @property
    def cpu_use(self) -> CpuUse | None:
        return next((use for use in self.launch.watcher.all(CpuUse) if use.pid == self.start.pid), None)

    @property
    def memory_use(self) -> MemoryUse | None:
        return next((use for use in self.launch.watcher.all(MemoryUse) if use.pid == self.start.pid), None)

    def all(self, kind: type[E]) -> list[E]:
        return self.stream.all(kind)

    def last(self, kind: type[E]) -> E | None:
        return self.stream.last(kind)


class Recording:
    def __init__(self, launches: Iterable[Launch]) -> None:
        self.launches = list(launches)
        self.subjects = {launch.manifest.subject for launch in self.launches}
        self.processes: list[Process] = []
        self._graph_ids: dict[tuple[int, int], int] = {}
        for launch in self.launches:
            starts = [(start, stream) for stream in launch.streams if (start := stream.last(ProcessStarted))]
            for start, stream in sorted(starts, key=lambda pair: pair[0].time):
                self.processes.append(Process(len(self.processes) + 1, launch, stream, start))

    def each(self, kind: type[E]) -> Iterator[tuple[Process, E]]:
        for process in self.processes:
            for event in process.all(kind):
                yield process, event

    def has(self, kind: type[Event]) -> bool:
        return any(process.all(kind) for process in self.processes)

    def watched(self, kind: type[E]) -> list[E]:
        """Events seen from outside the script, or by a probe."""
        return [event for launch in self.launches for event in launch.watcher.all(kind)]

    def probed(self, subject: Subject) -> Stream | None:
        """What the probes of this command found, if it was run."""
        return next((launch.watcher for launch in self.launches if launch.manifest.subject == subject), None)

    def graph_id(self, process: Process, graph: int) -> int:
        """A process's number for a graph, made unique within this recording."""
        return self._graph_ids.setdefault((process.id, graph), len(self._graph_ids) + 1)
