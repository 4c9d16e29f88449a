"""Counts the program's repeating units, and notes the time of some of the steps."""

from __future__ import annotations

from time import time

from ...recording.vocabulary import Area, StepUnit
from .agent import Agent
from .observer import Observer, Signal

# A step or an eager op is being measured. This comes often at first, and then more and more rarely.
STEP_MEASURED = Signal(Area.PROCESS)

_ROWS = 128
_COLUMNS = ("step", "time", "inside_seconds")


class StepCounter:
    def __init__(self, unit: StepUnit, owner: StepCounters) -> None:
        self.counters, self._series = owner.writer.series("steps", ("count",), _COLUMNS, _ROWS, unit=unit)
        self._owner = owner
        self._due = 0.0

    def step(self, steps: int = 1) -> None:
        """Several at once are skipped steps. Their times are not known, so they add no row."""
        counters = self.counters
        count = counters.count = counters.count + steps
        if count >= self._due and steps == 1:
            self._series.add(count, time(), self._owner.inside_seconds)
            self._due = self._series.due
            self._owner.agent.publish(STEP_MEASURED)


class StepCounters(Observer):
    area = Area.PROCESS

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._by_unit: dict[StepUnit, StepCounter] = {}
        # The time in function calls and collective ops, which is where a worker waits for the others.
        self.inside_seconds = 0.0

    def of(self, unit: StepUnit) -> StepCounter:
        counter = self._by_unit.get(unit)
        if counter is None:
            counter = self._by_unit.setdefault(unit, StepCounter(unit, self))
        return counter
