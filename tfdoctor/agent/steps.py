"""Counts the program's repeating units, and notes when the count passed certain marks."""

from __future__ import annotations

from time import time
from typing import Callable

from .core import Agent

_ROWS = 128


class StepCounter:
    """A hot caller adds 1 to `counters.count` itself, and calls `mark` once that reaches `due`."""

    def __init__(self, agent: Agent, unit: str, listeners: list[Callable[[], None]]) -> None:
        self.counters, self._series = agent.writer.series("steps", ("count",), ("step", "time"), _ROWS, unit=unit)
        self._listeners = listeners
        self.due = 0.0

    def step(self) -> None:
        self.counters.count += 1
        if self.counters.count >= self.due:
            self.mark()

    def mark(self) -> None:
        self._series.add(self.counters.count, time())
        self.due = self._series.due
        for listener in self._listeners:
            listener()


class Steps:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._by_unit: dict[str, StepCounter] = {}
        # Called at each mark: often at first, then ever more rarely.
        self.listeners: list[Callable[[], None]] = []
        agent.after_fork.append(self._by_unit.clear)

    def of(self, unit: str) -> StepCounter:
        counter = self._by_unit.get(unit)
        if counter is None:
            counter = self._by_unit.setdefault(unit, StepCounter(self._agent, unit, self.listeners))
        return counter
