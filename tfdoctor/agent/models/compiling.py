"""Counts the calls of `compile` that throw a model's traced steps away, and times the new traces."""

from __future__ import annotations

from typing import Any

from ...recording.counters import Counters
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.clock import Clock
from ..core.observer import Observer
from ..core.weak_state import WeakState

# These only bound the recording and the memory.
MAX_LINES = 100
MAX_SETUPS = 100


class Compiled:
    def __init__(self) -> None:
        self.setups: set[object] = set()
        # The line of the latest compile, if that changed nothing that a trace depends on.
        self.repeated_at: Counters | None = None
        self.is_traced = False
        # A fit validates by calling evaluate, whose traces must not be counted twice.
        self.is_in_use = False


class Compiles(Observer):
    area = Area.KERAS

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._clock = agent.get(Clock)
        self._models: WeakState[Compiled] = WeakState()
        self._lines: dict[Frames, Counters] = {}

    def start(self) -> None:
        self.hook(internals.COMPILE_MODEL, self._compiling)
        for point in internals.MODEL_METHODS.values():
            self.hook(point, self._using, self._used, self._used)

    def _compiling(self, model: Any, optimizer: object = None, loss: object = None, *_: Any, **__: Any) -> None:
        state = self._models.get(model) or self._models.put(model, Compiled())
        setup = internals.training_setup(model, optimizer, loss)
        state.repeated_at, state.is_traced = self._line() if setup in state.setups else None, False
        if state.repeated_at is not None:
            state.repeated_at.compiles += 1
        elif setup is not None and len(state.setups) < MAX_SETUPS:
            state.setups.add(setup)

    def _line(self) -> Counters | None:
        site = self.sites.here()
        if site[:1] not in self._lines:
            if len(self._lines) >= MAX_LINES:
                self.fault(f"only the first {MAX_LINES} lines that compile a model again were followed")
                return None
            names = ("compiles", "traced", "trace_seconds")
            self._lines[site[:1]] = self.writer.counters("recompiled", names, stack=self.stack(site))
        return self._lines[site[:1]]

    def _using(self, model: Any, *_: Any, **__: Any) -> tuple[Compiled, Counters, float] | None:
        state = self._models.by_id.get(id(model))
        if state is None or state.repeated_at is None or state.is_in_use:
            return None
        state.is_in_use = True
        return state, state.repeated_at, self._clock.warm_up_seconds

    def _used(self, token: tuple[Compiled, Counters, float], _: object) -> None:
        state, counters, before = token
        state.is_in_use = False
        seconds = self._clock.warm_up_seconds - before
        counters.trace_seconds += seconds
        if seconds > 0 and not state.is_traced:
            counters.traced += 1
            state.is_traced = True
