"""Times the wait for an iterator that a tf.function reads, as in Keras 2's `fit`, if Python code feeds it.

The wait itself is inside the graph. But each element takes a known number of calls of the pipeline's Python code, so a
step has waited at least until the call that completes its element has returned.
"""

from __future__ import annotations

from time import perf_counter, process_time
from typing import Any, NamedTuple

from ...recording.vocabulary import Area, Phase
from .. import internals
from ..core.agent import Agent
from ..core.clock import Clock, Rank
from ..core.observer import Observer
from ..core.weak_state import WeakState
from .iterators import ITERATOR_MADE, SLOW_SECONDS, UNTIMED_ELEMENTS, PipelineRecord
from .python_calls import PythonCalls
from .stages import StageState

# These give one element for each that they take.
_ONE_FOR_ONE = ("map", "prefetch", "repeat", "take", "with_options", "options", "assert_cardinality", "enumerate")
# A program reads a few iterators at a time.
MAX_ITERATORS = 16


class Supply:
    """One iterator's elements, and the calls of Python code behind them."""

    def __init__(self, record: PipelineRecord, calls_per_element: int, buffered_calls: int) -> None:
        self.record = record
        self.calls_per_element = calls_per_element
        self.calls = self.elements = 0
        self.needed = buffered_calls
        # When the latest element was complete, by both clocks, and when its step ended.
        self.ready = self.cpu_when_ready = self.last_end = 0.0

    def count_call(self, _: float) -> None:
        self.calls += 1
        if self.calls == self.needed:
            self.ready, self.cpu_when_ready = perf_counter(), process_time()


class Asked(NamedTuple):
    supply: Supply
    started: float
    cpu_started: float


class FunctionWaits(Observer):
    area = Area.PIPELINES
    inherited = ("_is_hooked", "_input")

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._clock = agent.get(Clock)
        self._python_calls = agent.get(PythonCalls)
        self._input = self._clock.idle
        self._is_hooked = False
        self._supplies: dict[int, Supply] = {}
        self._reads_once: WeakState[bool] = WeakState()

    def start(self) -> None:
        self._input = self._clock.shared(Phase.INPUT, Rank.NONE)
        self.subscribe(ITERATOR_MADE, self._made)

    def _made(self, iterator: Any, stage: StageState, record: PipelineRecord) -> None:
        calls, buffered = 1, 0
        while not stage.python_tokens:
            if len(stage.inputs) != 1 or not stage.calls_python:
                return
            if stage.size and stage.name == "shuffle":
                buffered += stage.size - 1
            elif stage.size:
                calls, buffered = calls * stage.size, buffered * stage.size
            elif stage.name not in _ONE_FOR_ONE:
                return
            stage = stage.inputs[0]
        functions = len(stage.python_tokens)
        supply = self._supplies[internals.iterator_handle(iterator)] = Supply(
            record, calls * functions, buffered * functions
        )
        for token in stage.python_tokens:
            self._python_calls.follow(token, supply.count_call)
        if len(self._supplies) > MAX_ITERATORS:
            del self._supplies[next(iter(self._supplies))]
        # Only now, so that other programs do not pay for the hook.
        if not self._is_hooked:
            self._is_hooked = True
            self.hook(internals.FUNCTION_CALL, self._calling, self._called)

    def _calling(self, function: Any, inputs: Any = (), *_: Any, **__: Any) -> Asked | None:
        reads_once = self._reads_once.get(function)
        if reads_once is None:
            reads_once = self._reads_once.put(function, _reads_one_element(function.graph))
        if not (reads_once and internals.executing_eagerly()):
            return None
        for tensor in (*internals.call_inputs(inputs), *function.captured_inputs):
            supply = (
                self._supplies.get(internals.tensor_id(tensor))
                if type(tensor) is internals.eager_tensor_type()
                else None
            )
            if supply is not None:
                supply.needed += supply.calls_per_element
                return Asked(supply, perf_counter(), process_time())
        return None

    def _called(self, asked: Asked, _: object) -> None:
        supply, now = asked.supply, perf_counter()
        counters, waited = supply.record.counters, max(supply.ready - asked.started, 0)
        supply.elements += 1
        counters.elements += 1
        if supply.elements > UNTIMED_ELEMENTS:
            supply.record.count_wait(waited, now - supply.last_end)
            counters.is_lower_bound = 1
            if waited > SLOW_SECONDS:
                counters.cpu_wait_seconds += waited
                counters.cpu_seconds += supply.cpu_when_ready - asked.cpu_started
        if self._clock.account.is_step and self._clock.follows_this_thread:
            self._clock.move(waited, self._input)
        supply.last_end = now


def _reads_one_element(graph: Any) -> bool:
    """Not in a loop or a branch, where the number would not be known."""
    ops = graph.get_operations()
    everywhere = internals.with_inner_ops(ops, internals.called_graphs(graph))
    return [sum(op.type.startswith("IteratorGetNext") for op in some) for some in (ops, everywhere)] == [1, 1]
