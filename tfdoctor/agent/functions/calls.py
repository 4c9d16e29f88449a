"""Counts the calls of traced functions from eager code. This is a hot path."""

from __future__ import annotations

from time import perf_counter
from typing import Any, NamedTuple

from ...recording.counters import unrecorded
from ...recording.vocabulary import Area, StepUnit
from .. import internals
from ..core.agent import Agent
from ..core.sampling import STEADY_AFTER, SampledLoop
from ..core.steps import StepCounters
from ..core.weak_state import WeakState
from ..placement.in_functions import FirstCall, FunctionPlacement
from ..placement.recorder import RUNS
from .records import FunctionRecord, Functions
from .xla import Shapes, XlaObserver


class TraceState(SampledLoop):
    """What is known of one concrete function."""

    def __init__(self, record: FunctionRecord, shapes: Shapes | None, steps: StepCounters) -> None:
        self.counters = record.counters
        self.shapes = shapes
        self.placement = unrecorded(RUNS)
        self.call_seconds = 0.0
        self._steps = steps
        self._counter = steps.of(StepUnit.FUNCTION_CALL)

    def add_skipped(self, steps: int) -> None:
        self._steps.inside_seconds += self.call_seconds * steps
        self.count(steps)

    def count(self, calls: int) -> None:
        self.placement.runs += calls
        self.counters.calls += calls
        self._counter.step(calls)


class TimedCall(NamedTuple):
    state: TraceState
    first: FirstCall | None
    compiles: bool
    started: float


class Calls:
    def __init__(self, agent: Agent, steps: StepCounters, functions: Functions, placement: FunctionPlacement) -> None:
        self._agent = agent
        self._functions = functions
        self._placement = placement
        self._compilations = XlaObserver(agent)
        self._steps = steps
        self._states: WeakState[TraceState] = WeakState()
        agent.after_fork.append(self._states.clear)
        agent.hooks.around(internals.FUNCTION_CALL, self._calling, self._called, self._failed)

    def _calling(self, function: Any, inputs: Any = (), *_: Any, **__: Any) -> TimedCall | None:
        state, first = self._states.by_id.get(id(function)), None
        if state is not None and state.skip > 0:
            state.skip -= 1
            return None
        # Inside another function's trace, a call only adds an op.
        if not internals.executing_eagerly():
            return None
        if state is None:
            state = self._register(function)
            first = self._agent.attempt(Area.PLACEMENT, self._placement.begin, function)
        # Any call of a compiled function may bring a new shape.
        self._steps.sampling.sample(state, steady=state.shapes is None and state.counters.calls >= STEADY_AFTER)
        state.count(1)
        compiles = state.shapes is not None and self._compilations.is_new(state.shapes, inputs)
        return TimedCall(state, first, compiles, perf_counter())

    def _register(self, function: Any) -> TraceState:
        self._agent.announce_use("calls a tf.function")
        record = self._functions.record_of(function)
        shapes = self._agent.attempt(Area.XLA, self._compilations.follow, function, record)
        return self._states.put(function, TraceState(record, shapes, self._steps))

    def _called(self, call: TimedCall, results: Any) -> None:
        state = call.state
        state.call_seconds = perf_counter() - call.started
        self._steps.inside_seconds += state.call_seconds
        if call.compiles and state.shapes is not None:
            state.shapes.counters.compile_seconds += state.call_seconds
        if call.first is not None:
            placed = self._agent.attempt(Area.PLACEMENT, self._placement.finish, call.first, results)
            if placed is not None:
                state.placement = placed
                placed.runs += 1

    def _failed(self, call: TimedCall, _: BaseException) -> None:
        if call.first is not None:
            self._placement.stop(call.first)
