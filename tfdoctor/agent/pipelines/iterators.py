"""Times the wait for each element of an iterator in eager code, and counts the iterators made."""

from __future__ import annotations

from time import perf_counter, process_time
from typing import Any, Callable, Hashable, NamedTuple

from ...recording.counters import Counters, Series
from ...recording.thresholds import REBUILDS_FOR_DETAILS
from ...recording.vocabulary import Area, StepUnit
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.disguise import from_template
from ..core.observer import Observer, Signal
from ..core.sampling import STEADY_AFTER, SampledLoop, Sampling
from ..core.steps import StepCounter, StepCounters
from ..core.weak_state import WeakState
from .stages import Stages, StageState

# An iterator has been made. Listeners get it, its last `StageState` and its `PipelineRecord`.
ITERATOR_MADE = Signal(Area.PIPELINES)

# This only bounds the recording. Few programs have more than ten pipelines.
MAX_PIPELINES = 150
# Asking for an element that is ready takes a fraction of this.
SLOW_SECONDS = 0.001
# Each iterator starts the pipeline with its first element, and the step after that may trace.
UNTIMED_ELEMENTS = 2
_COUNTERS = (
    "iterators",
    "rebuilt",
    "exhausted",
    "elements",
    "timed",
    "slow",
    "wait_seconds",
    "step_seconds",
    "longest_wait_seconds",
    "cpu_wait_seconds",
    "cpu_seconds",
    "setup_seconds",
    "first_depth",
    "last_depth",
    "is_lower_bound",
)
# An element of a steady loop goes past the full hook. One that was ready is added up here.
_STEADY = """\
$state = $pipelines.iterators.by_id.get(id({first}))
if $state is None or $state.skip <= 0:
    return $observed({arguments})
if $state.has_waited:
    $state.cpu_when_asked = $cpu_time()
$asked = $time()
try:
    $element = $original({arguments})
except BaseException:
    $attempt($ended, $state, None)
    raise
$now = $time()
if $state.skip > 0 and $now - $asked <= $slow:
    $state.skip -= 1
    $state.skipped_wait += $now - $asked
    $state.served = $now
else:
    $state.asked = $asked
    $attempt($served, $state, None)
return $element
"""


class PipelineRecord(NamedTuple):
    number: int
    counters: Counters
    series: Series

    def count_wait(self, wait_seconds: float, step_seconds: float) -> None:
        _, counters, series = self
        timed = counters.timed = counters.timed + 1
        counters.wait_seconds += wait_seconds
        counters.step_seconds += step_seconds
        if wait_seconds > SLOW_SECONDS:
            counters.slow += 1
            counters.longest_wait_seconds = max(counters.longest_wait_seconds, wait_seconds)
        if timed >= series.due:
            series.add(timed, counters.slow, counters.wait_seconds, counters.step_seconds)


class IteratorState(SampledLoop):
    """Every element is timed, since a sample would miss the one in a hundred that opens a file.

    In a steady loop, those that were ready are added up here, and reach the counters together.
    """

    def __init__(self, record: PipelineRecord, steps: StepCounter) -> None:
        self.record = record
        self.steps = steps
        self.elements = 0
        self.asked = self.served = 0.0
        # The CPU clock is slow to read, so that is done only while the elements are slow on average.
        self.has_waited = False
        self.cpu_when_asked = 0.0
        self.skipped_wait = self.counted_until = 0.0

    def add_skipped(self, steps: int) -> None:
        counters = self.record.counters
        counters.elements += steps
        counters.timed += steps
        counters.wait_seconds += self.skipped_wait
        counters.step_seconds += self.served - self.counted_until
        self.skipped_wait, self.counted_until = 0.0, self.served
        self.steps.step(steps)


class Pipelines(Observer):
    area = Area.PIPELINES

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._sampling = agent.get(Sampling)
        self._steps = agent.get(StepCounters)
        self._stages = agent.get(Stages)
        self._records: dict[Hashable, PipelineRecord] = {}
        self.iterators: WeakState[IteratorState | None] = WeakState()

    def start(self) -> None:
        self.hook(internals.ITERATOR_INIT, self._starting, self._started)
        self.agent.hooks.replace(self.area, internals.ITERATOR_NEXT, self._watch_elements)

    def _watch_elements(self, original: Callable[..., Any]) -> Callable[..., Any]:
        observed = self.agent.hooks.wrap(self.area, original, self._asking, self._served, self._ended)
        methods = {"attempt": self.attempt, "served": self._served, "ended": self._ended, "observed": observed}
        clocks = {"time": perf_counter, "cpu_time": process_time}
        return from_template(_STEADY, original, pipelines=self, slow=SLOW_SECONDS, **methods, **clocks)

    def record(self, last: StageState | None, consumer: Frames) -> PipelineRecord | None:
        """That of the pipeline that ends in this stage and is read at this line."""
        key = (last and (last.name, last.site[:1]), consumer[:1])
        with self.agent.lock:
            if key not in self._records:
                if len(self._records) >= MAX_PIPELINES:
                    self.fault(f"only the first {MAX_PIPELINES} input pipelines were followed")
                    return None
                number, stages = len(self._records) + 1, self._stages.describe(last) if last else []
                counters, series = self.writer.series(
                    "pipeline",
                    _COUNTERS,
                    ("timed", "slow", "wait_seconds", "step_seconds"),
                    rows=16,
                    number=number,
                    stages=stages,
                    stack=self.stack(consumer),
                    by_keras=self.sites.passes_through(internals.KERAS_FILES),
                )
                self._records[key] = PipelineRecord(number, counters, series)
            return self._records[key]

    def _starting(self, iterator: Any, dataset: Any) -> tuple[Any, StageState, PipelineRecord, float] | None:
        state = self._follow(iterator, dataset)
        return (iterator, self._stages.of(dataset), state.record, perf_counter()) if state else None

    def _started(self, token: tuple[Any, StageState, PipelineRecord, float], _: None) -> None:
        iterator, last, record, started = token
        record.counters.setup_seconds += perf_counter() - started
        self.agent.publish(ITERATOR_MADE, iterator, last, record)

    def _follow(self, iterator: Any, dataset: Any) -> IteratorState | None:
        last = None if dataset is None else self._stages.of(dataset)
        # Keras wraps arrays in a pipeline that the script cannot improve.
        followed = last is not None and (last.generates or not last.only_keras)
        record = self.record(last, self.sites.here()) if followed else None
        if last is None or record is None:
            return self.iterators.put(iterator, None)
        number, counters, _ = record
        counters.iterators += 1
        counters.first_depth, counters.last_depth = counters.first_depth or last.depth, last.depth
        new = [stage for stage in last.lineage() if not stage.iterated and not stage.by_keras]
        for stage in new:
            stage.iterated = True
        if new and counters.iterators > 1:
            counters.rebuilt += 1
            if counters.rebuilt == REBUILDS_FOR_DETAILS:
                self.writer.event("pipeline-rebuilt", number=number, stack=self.stack(new[0].site))
        return self.iterators.put(iterator, IteratorState(record, self._steps.of(StepUnit.ITERATOR_ELEMENT)))

    def _asking(self, iterator: Any) -> IteratorState | None:
        state = self.iterators.by_id.get(id(iterator))
        if state is None and id(iterator) not in self.iterators.by_id:
            state = self._follow(iterator, internals.dataset_of(iterator))
        # An iterator that has served eager code is taken to go on doing so.
        if state is None or (state.elements <= UNTIMED_ELEMENTS and not internals.executing_eagerly()):
            return None
        if state.has_waited:
            state.cpu_when_asked = process_time()
        state.asked = perf_counter()
        return state

    def _served(self, state: IteratorState, _: object) -> None:
        now = perf_counter()
        waited = now - state.asked
        counters = state.record.counters
        self._sampling.sample(state, steady=state.elements > UNTIMED_ELEMENTS and counters.elements >= STEADY_AFTER)
        state.elements += 1
        counters.elements += 1
        if state.elements > UNTIMED_ELEMENTS:
            state.record.count_wait(waited, now - state.served)
            if state.has_waited and waited > SLOW_SECONDS:
                counters.cpu_wait_seconds += waited
                counters.cpu_seconds += process_time() - state.cpu_when_asked
            state.has_waited = counters.wait_seconds > SLOW_SECONDS * counters.timed
        elif state.elements == 1:
            counters.setup_seconds += waited
        state.served = state.counted_until = now
        state.steps.step()

    @staticmethod
    def _ended(state: IteratorState, _: object) -> None:
        state.flush()
        state.record.counters.exhausted += 1
