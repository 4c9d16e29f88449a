"""Counts the calls of traced functions from eager code. This is a hot path."""

from __future__ import annotations

from time import perf_counter
from typing import Any, Callable, NamedTuple

from ...recording.counters import Counters, unrecorded
from ...recording.vocabulary import Area, StepUnit
from .. import internals
from ..core.agent import Agent
from ..core.disguise import from_template
from ..core.observer import Observer, Signal
from ..core.sampling import STEADY_AFTER, SampledLoop, Sampling
from ..core.steps import StepCounters
from ..core.weak_state import WeakState
from .records import FunctionRecord, Functions
from .run_metadata import CallMetadata, Collector
from .xla import Shapes, XlaCompilations

# A concrete function is about to run for the first time. Listeners get it, its `CallLoop` and a `CallMetadata`.
FIRST_CALL = Signal(Area.FUNCTIONS)
# A call has been timed. Listeners get the `TimedCall` and its seconds.
CALL_TIMED = Signal(Area.FUNCTIONS)

# A call that is only counted goes straight to the original.
_SKIPPING = """\
$loop = $calls.loops.by_id.get(id({first}))
if $loop is None or $loop.skip <= 0:
    return $observed({arguments})
$loop.skip -= 1
return $original({arguments})
"""


class CallLoop(SampledLoop):
    """The calls of one concrete function."""

    def __init__(self, record: FunctionRecord, shapes: Shapes | None, steps: StepCounters) -> None:
        self.number = record.number
        self.counters = record.counters
        self.shapes = shapes
        self.call_seconds = 0.0
        self._own = unrecorded(("runs",))
        self._steps = steps
        self._counter = steps.of(StepUnit.FUNCTION_CALL)

    @property
    def calls(self) -> int:
        return int(self._own.runs)

    def record_in(self, counters: Counters) -> None:
        """Keep the count of this trace's calls in `counters.runs`."""
        counters.runs, self._own = self._own.runs, counters

    def add_skipped(self, steps: int) -> None:
        self._steps.inside_seconds += self.call_seconds * steps
        self.count(steps)

    def count(self, calls: int) -> None:
        self._own.runs += calls
        self.counters.calls += calls
        self._counter.step(calls)


class TimedCall(NamedTuple):
    function: Any
    inputs: Any
    loop: CallLoop
    metadata: CallMetadata | None
    compiles: bool
    started: float


class Calls(Observer):
    area = Area.FUNCTIONS

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._functions = agent.get(Functions)
        self._collector = agent.get(Collector)
        self._xla = agent.get(XlaCompilations)
        self._sampling = agent.get(Sampling)
        self._steps = agent.get(StepCounters)
        self.loops: WeakState[CallLoop] = WeakState()

    def start(self) -> None:
        self.agent.hooks.replace(self.area, internals.FUNCTION_CALL, self._watch_calls)

    def _watch_calls(self, original: Callable[..., Any]) -> Callable[..., Any]:
        observed = self.agent.hooks.wrap(self.area, original, self._calling, self._called, self._failed)
        return from_template(_SKIPPING, original, calls=self, observed=observed)

    def _calling(self, function: Any, inputs: Any = (), *_: Any, **__: Any) -> TimedCall | None:
        loop, metadata = self.loops.by_id.get(id(function)), None
        # Inside another function's trace, a call only adds an op.
        if not internals.executing_eagerly():
            return None
        if loop is None:
            loop, metadata = self._register(function), CallMetadata(self._collector, function)
            self.agent.publish(FIRST_CALL, function, loop, metadata)
        # Any call of a compiled function may bring a new shape, so none of those is skipped.
        self._sampling.sample(loop, steady=loop.shapes is None and loop.counters.calls >= STEADY_AFTER)
        loop.count(1)
        compiles = loop.shapes is not None and self._xla.attempt(self._xla.is_new, loop.shapes, inputs)
        return TimedCall(function, inputs, loop, metadata, compiles, perf_counter())

    def _register(self, function: Any) -> CallLoop:
        self.agent.announce_use("calls a tf.function")
        record = self._functions.record_of(function)
        shapes = self._xla.attempt(self._xla.follow, function, record)
        return self.loops.put(function, CallLoop(record, shapes, self._steps))

    def _called(self, call: TimedCall, results: Any) -> None:
        loop = call.loop
        loop.call_seconds = perf_counter() - call.started
        self._steps.inside_seconds += loop.call_seconds
        self._steps.note_call(loop.call_seconds)
        if call.compiles and loop.shapes is not None:
            loop.shapes.counters.compile_seconds += loop.call_seconds
        if call.metadata is not None:
            call.metadata.deliver(results)
        self.agent.publish(CALL_TIMED, call, loop.call_seconds)

    def _failed(self, call: TimedCall, _: BaseException) -> None:
        if call.metadata is not None:
            call.metadata.stop()
