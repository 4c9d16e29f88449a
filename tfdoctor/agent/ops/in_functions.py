"""Runs TensorFlow's profiler over a few steps at a time, and gives way to the program's own."""

from __future__ import annotations

import glob
import os
import shutil
import tempfile
from time import perf_counter
from typing import Any

from ...recording.counters import Counters
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.clock import Clock, Rank
from ..core.observer import Observer
from .attribution import OpRecorder

# A window opens at this step, and then each time that the steps have grown by this factor.
FIRST_STEP, SPACING = 3, 10
# It has the first number of steps, or up to the second if they are fast. Slow steps end it early.
MIN_STEPS, MAX_STEPS = 8, 40
ENOUGH_SECONDS, LONGEST_SECONDS = 0.1, 10.0
# Reading takes about a second for each megabyte, while the program waits.
MAX_PROFILE_BYTES = 30 << 20


class Window:
    def __init__(self, profiler: Any, folder: str) -> None:
        self.profiler = profiler
        self.folder = folder
        self.graphs: dict[int, Any] = {}
        self.steps = 0
        self.step_seconds = 0.0
        self.started = self.ended = perf_counter()


class FunctionOps(Observer):
    area = Area.OPS

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._clock = agent.get(Clock)
        self._recorder = agent.get(OpRecorder)
        self._window: Window | None = None
        self._latest: Counters | None = None
        self._steps = self._elements = 0
        self._due: float = FIRST_STEP

    def start(self) -> None:
        if self.agent.settings.time_ops:
            self.hook(internals.FUNCTION_CALL, self._calling, self._stepped)
            self.hook(internals.ITERATOR_NEXT, self._asking, self._stepped)
            self.hook(internals.START_PROFILER, self._giving_way)
            self.hook(internals.PUBLIC_SESSION_RUN, self._giving_way)
            self.hook(internals.START_PROFILER_SERVER, self._leaving)

    def flush(self) -> None:
        self._close()

    def _giving_way(self, *_: Any, **__: Any) -> None:
        """Only one profiler can run, and a session's trace is one too."""
        self._close()

    def _leaving(self, *_: Any, **__: Any) -> None:
        self._close()
        self._due = float("inf")
        self.fault("the program started a profiler server, which could be asked for a profile at any time")

    def _calling(self, function: Any, *_: Any, **__: Any) -> float | None:
        if not self._is_step():
            return None
        self._elements = 0
        if self._begin() and self._window is not None:
            self._window.graphs[id(function)] = function.graph
        return perf_counter()

    def _asking(self, _: object) -> float | None:
        """In a loop that calls no function, the elements are the steps."""
        self._elements += 1
        if self._elements < FIRST_STEP or not self._is_step():
            return None
        self._begin()
        return perf_counter()

    def _is_step(self) -> bool:
        clock = self._clock
        return clock.follows_this_thread and clock.account.rank <= Rank.INPUT and internals.executing_eagerly()

    def _begin(self) -> bool:
        self._steps += 1
        if self._window is None and self._steps >= self._due and not internals.is_profiling():
            self._due = self._steps * SPACING
            self._open()
        return self._window is not None

    def _open(self) -> None:
        folder = tempfile.mkdtemp(dir=self.agent.settings.folder, suffix=".new")
        try:
            profiler = internals.start_profiler(folder)
        finally:
            os.rmdir(folder)
        if profiler is None:
            self._due = float("inf")
            self.fault("this TensorFlow can time the ops of sessions only, and not those of a tf.function")
        else:
            self._window = Window(profiler, folder)

    def _stepped(self, started: float, _: object) -> None:
        window = self._window
        if window is None:
            if self._latest is not None:
                self._latest.stands_for += 1
            return
        window.steps += 1
        window.ended = perf_counter()
        window.step_seconds += window.ended - started
        seconds = window.ended - window.started
        if seconds > LONGEST_SECONDS or window.steps >= (MIN_STEPS if seconds > ENOUGH_SECONDS else MAX_STEPS):
            self._close()

    def _close(self) -> None:
        window, self._window = self._window, None
        if window is None:
            return
        began = perf_counter()
        try:
            window.profiler.export_to_tb()
            for path in glob.glob(os.path.join(glob.escape(window.folder), "**", "*.xplane.pb"), recursive=True):
                self._read(window, path)
        finally:
            shutil.rmtree(window.folder, ignore_errors=True)
            self._clock.move(perf_counter() - began, self._clock.idle)

    def _read(self, window: Window, path: str) -> None:
        if os.path.getsize(path) > MAX_PROFILE_BYTES:
            self._due = float("inf")
            self.fault(f"the profile of a few steps was larger than {MAX_PROFILE_BYTES >> 20} MiB, and was not read")
        elif window.steps:
            with open(path, "rb") as file:
                spans = list(internals.read_spans(file.read()))
            times = {"wall_seconds": window.ended - window.started, "step_seconds": window.step_seconds}
            self._latest = self._recorder.record(spans, window.graphs.values(), window.steps, **times)
