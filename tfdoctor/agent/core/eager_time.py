"""Estimates the time that eager code takes, and how much of it is arithmetic. This is a hot path.

Most of a small op's time is the Python code that leads up to it, which no hook encloses. So the gap since the
previous op counts as the op's dispatch, unless it is so long that the program must have done something else.
"""

from __future__ import annotations

from _thread import get_ident
from time import perf_counter
from typing import Any

from ...recording.counters import Counters
from ...recording.vocabulary import Area
from .. import internals
from .agent import Agent
from .clock import WRITE_SECONDS, Clock
from .observer import Observer, Signal

# An eager op has taken more than SLOW_OP_SECONDS. Listeners get its arguments, its seconds, and the ops it stands for.
SLOW_EAGER_OP = Signal(Area.TIMING)

# Keras runs up to this much Python code between two ops.
MAX_GAP_SECONDS = 0.0005
# The dispatch that is assumed for an op after a longer gap.
USUAL_GAP_SECONDS = 0.00005
# An op on tiny tensors takes up to this inside TensorFlow's runtime. The rest of a slower one is arithmetic.
LAUNCH_SECONDS = 0.00005
SLOW_OP_SECONDS = 0.001
# No arithmetic on this few numbers takes that long.
TINY_ELEMENTS = 256
# These can take any time, whatever their tensors are.
_WAITING_OPS = ("PyFunc", "Collective", "Dataset", "Queue", "Call", "__")


class EagerTime(Observer):
    area = Area.TIMING

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self.clock = agent.get(Clock)
        self.last_end = 0.0
        self._ops = 0
        self._arithmetic = 0.0
        # Eager time that the clock has booked to no phase yet.
        self._unbooked = 0.0
        self._due = 0.0
        self._counters: Counters | None = None

    def add(self, started: float, arguments: tuple[Any, ...], result: object, weight: int) -> None:
        """An op that began at `started` has just ended. It stands for `weight` ops."""
        clock = self.clock
        if get_ident() != clock.thread and not clock.take_over():
            return
        now, account = perf_counter(), clock.account
        seconds = now - started
        if seconds > SLOW_OP_SECONDS:
            self.agent.publish(SLOW_EAGER_OP, arguments, seconds, weight)
        if not account.runs_eagerly:
            return
        gap = started - max(self.last_end, clock.since)
        self.last_end = now
        # A tiny op that took long was waiting for a core.
        if seconds > LAUNCH_SECONDS and not (seconds > SLOW_OP_SECONDS and self.attempt(_is_tiny, arguments, result)):
            self._arithmetic += (seconds - LAUNCH_SECONDS) * weight
        self._ops += weight
        if account is clock.idle:
            self._unbooked += (seconds + (gap if 0 < gap < MAX_GAP_SECONDS else USUAL_GAP_SECONDS)) * weight
        if now >= self._due:
            self.attempt(self.flush)

    def add_wait(self, seconds: float) -> None:
        """The program has waited for a GPU to finish its eager ops."""
        self._arithmetic += seconds

    def flush(self) -> None:
        if not self._ops:
            return
        clock, self._due = self.clock, perf_counter() + WRITE_SECONDS
        clock.move(self._unbooked, clock.eager, clock.idle)
        self._unbooked = 0.0
        clock.write()
        if self._counters is None:
            self._counters = self.writer.counters("eager-time", ("ops", "arithmetic_seconds"))
        self._counters.ops, self._counters.arithmetic_seconds = self._ops, self._arithmetic


def _is_tiny(arguments: tuple[Any, ...], result: object) -> bool:
    op_type, inputs = internals.eager_op_call(arguments)
    elements = internals.numbers_in([*inputs, result])
    return (
        elements is not None
        and 0 < elements <= TINY_ELEMENTS
        and not any(word in str(op_type) for word in _WAITING_OPS)
    )
