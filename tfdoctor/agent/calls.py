"""Counts the calls of traced functions from eager code. This is a hot path."""

from __future__ import annotations

from time import perf_counter
from typing import Any, NamedTuple

from ..recording.writer import unrecorded
from . import internals
from .compilations import Compilations, Shapes
from .core import Agent
from .function_placement import FirstCall, FunctionPlacement
from .functions import FunctionRecord, Functions
from .identity import StateByObject
from .placement import RUNS
from .steps import StepCounter, Steps


class TraceState:
    """What is known of one concrete function."""

    def __init__(self, record: FunctionRecord, shapes: Shapes | None) -> None:
        self.counters = record.counters
        self.shapes = shapes
        self.placement = unrecorded(RUNS)


class TimedCall(NamedTuple):
    state: TraceState
    first: FirstCall | None
    compiles: bool
    started: float


class Calls:
    def __init__(self, agent: Agent, steps: Steps, functions: Functions, placement: FunctionPlacement) -> None:
        self._agent = agent
        self._functions = functions
        self._placement = placement
        self._compilations = Compilations(agent)
        self._all_steps = steps
        self._steps: StepCounter
        self._states: StateByObject[TraceState] = StateByObject()
        self._executing_eagerly: Any = None
        # While this is set, the time in calls is added to `timed_seconds`.
        self.timing = False
        self.timed_seconds = 0.0
        agent.after_fork.append(self._states.clear)
        agent.imports.after("tensorflow.python.eager.context", self._bind)
        agent.hooks.around(internals.FUNCTION_CALL, self._calling, self._called, self._failed)

    @property
    def count(self) -> float:
        return float(self._all_steps.of("function call").counters.count)

    def _bind(self, context: Any) -> None:
        self._executing_eagerly = context.executing_eagerly

    def _calling(self, function: Any, inputs: Any = (), *_: Any, **__: Any) -> TimedCall | None:
        # Inside another function's trace, a call only adds an op.
        if not self._executing_eagerly():
            return None
        state, first = self._states.by_id.get(id(function)), None
        if state is None:
            state = self._meet(function)
            first = self._agent.attempt("placement", self._placement.begin, function)
        state.placement.runs += 1
        state.counters.calls += 1
        steps = self._steps
        steps.counters.count += 1
        if steps.counters.count >= steps.due:
            steps.mark()
        compiles = state.shapes is not None and self._compilations.is_new(state.shapes, inputs)
        return TimedCall(state, first, compiles, perf_counter()) if first or compiles or self.timing else None

    def _meet(self, function: Any) -> TraceState:
        self._agent.announce_use("calls a tf.function")
        self._steps = self._all_steps.of("function call")
        record = self._functions.record_of(function)
        shapes = self._agent.attempt("xla", self._compilations.follow, function, record)
        return self._states.put(function, TraceState(record, shapes))

    def _called(self, call: TimedCall, results: Any) -> None:
        seconds, state = perf_counter() - call.started, call.state
        self.timed_seconds += seconds
        if call.compiles and state.shapes is not None:
            state.shapes.counters.compile_seconds += seconds
        if call.first is not None:
            placed = self._agent.attempt("placement", self._placement.finish, call.first, results)
            if placed is not None:
                state.placement = placed
                placed.runs += 1

    def _failed(self, call: TimedCall, _: BaseException) -> None:
        if call.first is not None:
            self._placement.stop(call.first)
