"""Counts the calls of traced functions from eager code. This is a hot path."""

from __future__ import annotations

from typing import Any

from ..recording.writer import unrecorded
from . import internals
from .core import Agent
from .function_placement import FirstCall, FunctionPlacement
from .identity import StateByObject
from .placement import RUNS
from .steps import StepCounter, Steps


class TraceState:
    """What is known of one concrete function."""

    def __init__(self) -> None:
        self.placement = unrecorded(RUNS)


class Calls:
    def __init__(self, agent: Agent, steps: Steps, placement: FunctionPlacement) -> None:
        self._agent = agent
        self._placement = placement
        self._all_steps = steps
        self._steps: StepCounter
        self._states: StateByObject[TraceState] = StateByObject()
        self._executing_eagerly: Any = None
        agent.after_fork.append(self._states.clear)
        agent.imports.after("tensorflow.python.eager.context", self._bind)
        agent.hooks.around(internals.FUNCTION_CALL, self._calling, self._first_call_done, self._first_call_failed)

    def _bind(self, context: Any) -> None:
        self._executing_eagerly = context.executing_eagerly

    def _calling(self, function: Any, *_: Any, **__: Any) -> Any:
        # Inside another function's trace, a call only adds an op.
        if not self._executing_eagerly():
            return None
        state = self._states.by_id.get(id(function))
        if state is None:
            return self._first_call(function)
        state.placement.runs += 1
        self._steps.step()
        return None

    def _first_call(self, function: Any) -> tuple[TraceState, FirstCall] | None:
        self._agent.announce_use("calls a tf.function")
        self._steps = self._all_steps.of("function call")
        self._steps.step()
        state = self._states.put(function, TraceState())
        call = self._agent.attempt("placement", self._placement.begin, function)
        return None if call is None else (state, call)

    def _first_call_done(self, token: tuple[TraceState, FirstCall], results: Any) -> None:
        state, call = token
        state.placement = self._agent.attempt("placement", self._placement.finish, call, results) or state.placement
        state.placement.runs += 1

    def _first_call_failed(self, token: tuple[TraceState, FirstCall], _: BaseException) -> None:
        self._placement.stop(token[1])
