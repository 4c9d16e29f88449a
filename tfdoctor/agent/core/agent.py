"""Starts the observers of one process, keeps their faults apart, and takes them through forks and the exit."""

from __future__ import annotations

import os
from _thread import RLock, get_ident
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Callable, Iterator, TypeVar, cast
from weakref import WeakMethod

from ...recording.settings import AgentSettings
from ...recording.stream_files import StreamFiles
from ...recording.vocabulary import Area
from ...recording.writer import Writer
from .. import internals
from . import identity
from .callsites import CallSites
from .hooks import Hooks
from .imports import ImportWatcher
from .observer import Observer, Signal

T = TypeVar("T", bound=Observer)

# In a forked child only: it is about to use TensorFlow. Listeners get a few words, such as "runs a session".
USING_AFTER_FORK = Signal(Area.PROCESS)

_MAX_REASON_LENGTH = 300


class Agent:
    def __init__(self, settings: AgentSettings, imports: ImportWatcher, start_folder: str) -> None:
        self.settings = settings
        self.imports = imports
        self.hooks = Hooks(imports, self.fault)
        self.sites = CallSites(start_folder)
        self.files = self._new_files()
        # For the rare paths that make records. Hot paths take no lock, so threads may lose a few counts.
        self.lock = RLock()
        # TensorFlow was imported before the agent started, as in a notebook.
        self.came_late = imports.is_loaded("tensorflow")
        self.tensorflow_version: str | None = None
        self.forked = False
        self.finished = False
        # Each comes after those that it asked for with `get`.
        self._observers: dict[type[Observer], Observer] = {}
        self._not_started: set[Area] = set()
        self._failed: set[type[Observer]] = set()
        self._listeners: dict[Signal, list[tuple[Area, Callable[..., object]]]] = {}
        self._faults: dict[Area, str] = {}
        self._probing: set[int] = set()
        self._parents_state: list[object] = []
        if hasattr(os, "register_at_fork"):
            # A handler cannot be removed, and must not keep a finished watch alive.
            os.register_at_fork(after_in_child=partial(_call_if_alive, WeakMethod(self._enter_child)))

    def writer_for(self, area: Area) -> Writer:
        return Writer(self.files, area)

    def start(self, kind: type[Observer]) -> None:
        """Make and start an observer, unless that has been tried. A failure is a fault of its area."""
        if kind in self._observers or kind in self._failed:
            return
        try:
            observer = self._observers[kind] = kind(self)
            observer.start()
        except Exception as error:
            self._failed.add(kind)
            self.could_not_start(kind.area, error)

    def get(self, kind: type[T]) -> T:
        """The one observer of this class. It raises if that one could not start, so the caller fails too."""
        self.start(kind)
        if kind in self._failed:
            raise RuntimeError(f"it needs the observer of {kind.area}, which did not start")
        return cast(T, self._observers[kind])

    def could_not_start(self, area: Area, error: Exception) -> None:
        self._not_started.add(area)
        self.fault(area, error)

    def begin(self) -> None:
        """Call this once every observer has been started."""
        for signal, listeners in self._listeners.items():
            if signal.area in self._not_started:
                for area, _ in listeners:
                    self.fault(area, f"{area} cannot be observed in full, since {self._faults[signal.area]}")
        self.imports.after("tensorflow", self._tensorflow_loaded)
        if self.came_late:
            for observer in self._observers.values():
                observer.attempt(observer.catch_up)

    def subscribe(self, signal: Signal, area: Area, listener: Callable[..., object]) -> None:
        self._listeners.setdefault(signal, []).append((area, listener))

    def publish(self, signal: Signal, *args: object) -> None:
        """Call the listeners in the order in which they subscribed. An error is a fault of the listener's area."""
        for area, listener in self._listeners.get(signal, ()):
            self.attempt(area, listener, *args)

    def announce_use(self, use: str) -> None:
        if self.forked:
            self.publish(USING_AFTER_FORK, use)

    def fault(self, area: Area, cause: object) -> None:
        """Note that an area's measurements cannot be trusted. This never raises."""
        try:
            if area in self._faults or self.finished:
                return
            if isinstance(cause, BaseException):
                cause = f"observing {area} failed with {type(cause).__name__}: {cause}"
            self._faults[area] = str(cause)[:_MAX_REASON_LENGTH]
            self._writer.event("fault", area=area, reason=self._faults[area])
        except Exception:
            return

    def attempt(self, area: Area, action: Callable[..., Any], *args: Any) -> Any:
        """Run one measurement, so that its failure costs no other. Returns None if it fails."""
        try:
            return action(*args)
        except Exception as error:
            self.fault(area, error)
            return None

    @contextmanager
    def unobserved(self) -> Iterator[None]:
        """Marks this thread's calls into TensorFlow as the agent's own."""
        self._probing.add(get_ident())
        try:
            yield
        finally:
            self._probing.discard(get_ident())

    @property
    def probing(self) -> bool:
        return get_ident() in self._probing

    def flush(self) -> None:
        for observer in self._observers.values():
            observer.attempt(observer.flush)

    def finish(self) -> None:
        if self.files.opened and not self.finished:
            self.flush()
            for observer in self._observers.values():
                observer.attempt(observer.finish)
            self.attempt(Area.PROCESS, self._record_exit)
        self.finished = True

    @property
    def _writer(self) -> Writer:
        return self.writer_for(Area.PROCESS)

    def _new_files(self, parent: StreamFiles | None = None) -> StreamFiles:
        return StreamFiles(self.settings.folder, on_open=self._record_start, areas=tuple(Area), parent=parent)

    def _record_start(self) -> None:
        # First, since the watcher starts to read once it sees the stream. If this fails, it says that it was refused.
        with suppress(Exception):
            identity.admit_watcher(self.settings.watcher)
        identity.record_start(self._writer, self.forked, self.sites)
        # A forked child repeats what its parent had already found.
        if self.tensorflow_version:
            self._writer.event("tensorflow-loaded", version=self.tensorflow_version)
        for area, reason in list(self._faults.items()):
            self._writer.event("fault", area=area, reason=reason)
        identity.record_task(self._writer)

    def _record_exit(self) -> None:
        # The script may have set TF_CONFIG itself.
        identity.record_task(self._writer)
        self._writer.event("process-ended")
        self.files.flush()

    def _tensorflow_loaded(self, tensorflow: Any) -> None:
        self.tensorflow_version = self.attempt(Area.PROCESS, internals.version, tensorflow) or "unknown"
        self._writer.event("tensorflow-loaded", version=self.tensorflow_version)
        identity.record_setup(self._writer)
        self.hooks.report_missing("tensorflow")
        for package in internals.KERAS_PACKAGES:
            self.imports.after(package, lambda _, name=package: self.hooks.report_missing(name))  # type: ignore[misc]

    def _enter_child(self) -> None:
        """After a fork, the child gets a stream of its own and every observer starts from a new state."""
        self.files.detach()
        # Nothing of the parent's is freed. That would close a descriptor whose number the child may have reused,
        # or end a TensorFlow context whose threads the child does not have.
        self._parents_state += [self.files, *(dict(vars(observer)) for observer in self._observers.values())]
        self.files = self._new_files(self.files)
        self.lock = RLock()
        self.forked = True
        for observer in self._observers.values():
            observer.attempt(self._renew, observer)

    def _renew(self, observer: Observer) -> None:
        # The object stays the same, since hooks and other observers refer to it.
        kept = {name: getattr(observer, name) for name in observer.inherited}
        type(observer).__init__(observer, self)
        vars(observer).update(kept)
        observer.forked()


def _call_if_alive(reference: WeakMethod[Callable[[], None]]) -> None:
    method = reference()
    if method is not None:
        method()
