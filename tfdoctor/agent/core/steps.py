"""Counts the program's repeating units, and notes the time of some of the steps."""

from __future__ import annotations

from _thread import get_ident
from time import time

from ...recording.counters import Counters, Series
from ...recording.vocabulary import Area, StepUnit
from .agent import Agent
from .memory import resident_bytes
from .observer import Observer, Signal
from .sampling import STRIDE, Sampling

# A step or an eager op is being measured. This comes often at first, and then more and more rarely.
STEP_MEASURED = Signal(Area.PROCESS)

_ROWS = 256
_COLUMNS = ("step", "time", "inside_seconds", "resident_bytes")
# The first gap between two rows of eager work.
_EAGER_SPACING_SECONDS = 0.01
# Shorter calls cannot make up a rise of memory that lasts for seconds, unless they repeat.
LONG_CALL_SECONDS = 1.0
# A leak that adds less than this in a stride has enough readings by the time it is large enough to report.
CLIMB_BYTES = 4 << 20


class StepCounter:
    def __init__(self, unit: StepUnit, owner: StepCounters) -> None:
        self.counters, self._series = owner.writer.series("steps", ("count",), _COLUMNS, _ROWS, unit=unit)
        self._owner = owner
        self._due = 0.0
        # The step and the resident bytes from which a climb is measured.
        self._mark = (0.0, float("inf"))

    def step(self, steps: int = 1) -> None:
        """Several at once are skipped steps. Their times are not known, so they add no row."""
        counters = self.counters
        count = counters.count = counters.count + steps
        if count >= self._due and steps == 1:
            resident = resident_bytes()
            self._series.add(count, time(), self._owner.inside_seconds, resident)
            self._due = self._series.due
            self._follow_climb(count, resident)
            self._owner.agent.publish(STEP_MEASURED)

    def _follow_climb(self, step: float, resident: float) -> None:
        """Readings can be a step apart, so a climb is over only once a whole stride has gained little."""
        marked_step, marked_bytes = self._mark
        climbs = resident - marked_bytes >= CLIMB_BYTES
        if climbs or step - marked_step >= STRIDE:
            self._mark = (step, resident)
            # Once the rows are a stride apart, more samples would add none.
            self._owner.sampling.use_short_stride(climbs and self._series.spacing < STRIDE)


class StepCounters(Observer):
    area = Area.PROCESS

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self.sampling = agent.get(Sampling)
        self._by_unit: dict[StepUnit, StepCounter] = {}
        # The time in function calls and collective ops, which is where a worker waits for the others.
        self.inside_seconds = 0.0
        # The threads that are inside a model's method or a load. What happens there is done by Keras, not the script.
        self.inside_model: set[int] = set()
        self._long_call: Counters | None = None
        self._eager_calls = 0
        self._eager_series: Series | None = None

    def note_call(self, seconds: float) -> None:
        """A run, a trace, or a call of a function or a model has just ended."""
        if seconds >= LONG_CALL_SECONDS:
            self._long_call = self._long_call or self.writer.counters("long-call", ("ended",))
            self._long_call.ended = time()

    def count_eager(self, calls: int) -> None:
        """Plain eager code has no steps, so this is what shows that it repeats. A call of a model counts as one."""
        if self._eager_series is None:
            _, self._eager_series = self.writer.series("eager-work", (), ("time", "calls"), 128, _EAGER_SPACING_SECONDS)
        if get_ident() not in self.inside_model:
            self._eager_calls += calls
            self._eager_series.add(time(), self._eager_calls)

    def of(self, unit: StepUnit) -> StepCounter:
        counter = self._by_unit.get(unit)
        if counter is None:
            counter = self._by_unit.setdefault(unit, StepCounter(unit, self))
        return counter
