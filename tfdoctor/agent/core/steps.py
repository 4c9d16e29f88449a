"""Counts the program's repeating units, and notes when the count passed certain marks."""

from __future__ import annotations

from time import time
from typing import Callable

from ...recording.vocabulary import StepUnit
from .agent import Agent
from .sampling import Sampling

_ROWS = 128
_COLUMNS = ("step", "time", "inside_seconds")


class StepCounter:
    def __init__(self, agent: Agent, unit: StepUnit, steps: StepCounters) -> None:
        self.counters, self._series = agent.writer.series("steps", ("count",), _COLUMNS, _ROWS, unit=unit)
        self._steps = steps
        self._due = 0.0

    def step(self, steps: int = 1) -> None:
        """Several at once are steps that passed unseen, at some earlier time, so they leave no mark."""
        counters = self.counters
        count = counters.count = counters.count + steps
        if count >= self._due and steps == 1:
            self._series.add(count, time(), self._steps.inside_seconds)
            self._due = self._series.due
            for listener in self._steps.listeners:
                listener()


class StepCounters:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._by_unit: dict[str, StepCounter] = {}
        self.sampling = Sampling(agent)
        # The time in function calls and collective ops, which is where a worker waits for the others.
        self.inside_seconds = 0.0
        # Called at each mark: often at first, then ever more rarely.
        self.listeners: list[Callable[[], None]] = []
        agent.after_fork.append(self._by_unit.clear)

    def of(self, unit: StepUnit) -> StepCounter:
        counter = self._by_unit.get(unit)
        if counter is None:
            counter = self._by_unit.setdefault(unit, StepCounter(self._agent, unit, self))
        return counter
