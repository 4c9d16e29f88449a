"""What the observers of one process share: the writer, the hooks, and the process's life cycle."""

from __future__ import annotations

import json
import os
import platform
import sys
from _thread import RLock, get_ident
from contextlib import contextmanager
from typing import Any, Callable, Iterator

from ...recording.settings import AgentSettings
from ...recording.stream_files import StreamFiles
from ...recording.variables import BEHAVIOUR_VARIABLES
from ...recording.vocabulary import Area
from ...recording.writer import Writer
from .. import internals
from .callsites import CallSites, Frames
from .hooks import Hooks
from .imports import ImportWatcher

_MAX_REASON_LENGTH = 300


class Agent:
    def __init__(self, settings: AgentSettings, imports: ImportWatcher, start_folder: str) -> None:
        self.settings = settings
        self.imports = imports
        self.hooks = Hooks(imports, self.fault)
        self.sites = CallSites(start_folder)
        self.writer = Writer(StreamFiles(settings.folder, on_open=self._record_start))
        # For rare paths that make records. Hot paths rely on the interpreter's own lock.
        self.lock = RLock()
        # TensorFlow was imported before the agent started, as in a notebook.
        self.came_late = imports.is_loaded("tensorflow")
        self.forked = False
        self.finished = False
        # Observers add to these. After a fork they must let go of the parent's counters.
        self.after_fork: list[Callable[[], None]] = []
        # Called with a few words before the script's first use of a session, function or op type.
        self.before_use: list[Callable[[str], None]] = []
        self._at_finish: list[tuple[Area, Callable[[], None]]] = []
        self._probing: set[int] = set()
        self.tensorflow_version: str | None = None
        self._faults: dict[Area, str] = {}
        self._parents_writers: list[Writer] = []
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._enter_child)

    def begin(self) -> None:
        """Open the recording. Call this once every observer has set its hooks."""
        self.writer.files.open()
        self.imports.after("tensorflow", self._tensorflow_loaded)

    def stack(self, site: Frames | None = None) -> object:
        return self.writer.stack(self.sites.describe(self.sites.here() if site is None else site))

    def fault(self, area: Area, cause: object) -> None:
        """Note that an area's measurements cannot be trusted. This never raises."""
        try:
            if area in self._faults or self.finished:
                return
            if isinstance(cause, BaseException):
                cause = f"observing {area} failed with {type(cause).__name__}: {cause}"
            self._faults[area] = str(cause)[:_MAX_REASON_LENGTH]
            self.writer.event("fault", area=area, reason=self._faults[area])
        except Exception:
            return

    def attempt(self, area: Area, action: Callable[..., Any], *args: Any) -> Any:
        """Run one measurement, so that its failure costs no other."""
        try:
            return action(*args)
        except Exception as error:
            self.fault(area, error)
            return None

    def announce_use(self, use: str) -> None:
        if self.forked:
            for listener in self.before_use:
                listener(use)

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

    def at_finish(self, area: Area, action: Callable[[], None]) -> None:
        self._at_finish.append((area, action))

    def finish(self) -> None:
        if self.writer.files.opened and not self.finished:
            for area, action in self._at_finish:
                self.attempt(area, action)
            self.attempt(Area.PROCESS, self._record_exit)
        self.finished = True

    def _record_exit(self) -> None:
        self._record_task()
        self.writer.event("process-ended")
        self.writer.files.flush()

    def _record_start(self) -> None:
        self.writer.event(
            "process-started",
            pid=os.getpid(),
            parent_pid=os.getppid(),
            host=platform.node(),
            python=sys.executable,
            python_version=platform.python_version(),
            forked=self.forked,
        )
        if self.tensorflow_version:
            self.writer.event("tensorflow-loaded", version=self.tensorflow_version)
        for area, reason in list(self._faults.items()):
            self.writer.event("fault", area=area, reason=reason)
        self._record_task()

    def _tensorflow_loaded(self, tensorflow: Any) -> None:
        self.tensorflow_version = self.attempt(Area.PROCESS, internals.version, tensorflow) or "unknown"
        self.writer.event("tensorflow-loaded", version=self.tensorflow_version)
        loaded = {name: vars(sys.modules[name.lower()]) for name in ("Keras", "NumPy") if sys.modules.get(name.lower())}
        self.writer.event(
            "setup",
            versions={name: str(names["__version__"]) for name, names in loaded.items() if "__version__" in names},
            variables={name: os.environ[name] for name in BEHAVIOUR_VARIABLES if name in os.environ},
        )
        self.hooks.report_missing("tensorflow")
        for package in internals.KERAS_PACKAGES:
            self.imports.after(package, lambda _, name=package: self.hooks.report_missing(name))  # type: ignore[misc]

    def _record_task(self) -> None:
        try:
            task = json.loads(os.environ["TF_CONFIG"])["task"]
            name = f"{task['type']}:{task.get('index', 0)}"
        except (ValueError, LookupError, TypeError):
            return
        self.writer.event("task", name=name)

    def _enter_child(self) -> None:
        # Freeing the parent's map would close a descriptor whose number the child may have reused.
        self._parents_writers.append(self.writer)
        self.writer = Writer(StreamFiles(self.settings.folder, on_open=self._record_start))
        self.lock = RLock()
        self.forked = True
        for forget in self.after_fork:
            self.attempt(Area.PROCESS, forget)
