"""Times the wait for each element of an iterator in eager code, and counts the iterators made."""

from __future__ import annotations

from time import perf_counter
from typing import Any, Hashable

from ...recording.counters import Counters
from ...recording.thresholds import REBUILDS_FOR_DETAILS
from ...recording.vocabulary import Area, StepUnit
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.hooks import ONLY_FAILURE
from ..core.observer import Observer
from ..core.sampling import STEADY_AFTER, SampledLoop, Sampling
from ..core.steps import StepCounter, StepCounters
from ..core.weak_state import WeakState
from .stages import Stages, StageState

# This only bounds the recording. Few programs have more than ten pipelines.
MAX_PIPELINES = 150
# Asking for an element that is ready takes a fraction of this.
SLOW_SECONDS = 0.001
# The first elements of each iterator are all sampled, so that a short one's end is seen.
_MIN_SAMPLES = 8
_COUNTERS = (
    "iterators",
    "rebuilt",
    "exhausted",
    "elements",
    "timed",
    "slow",
    "wait_seconds",
    "step_seconds",
    "setup_seconds",
    "first_depth",
    "last_depth",
)


class IteratorState(SampledLoop):
    def __init__(self, counters: Counters, steps: StepCounter) -> None:
        self.counters = counters
        self.asked = 0.0
        self.samples = 0
        self._steps = steps

    def add_skipped(self, steps: int) -> None:
        self.counters.elements += steps
        self._steps.step(steps)


class Pipelines(Observer):
    area = Area.PIPELINES

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._sampling = agent.get(Sampling)
        self._steps = agent.get(StepCounters)
        self._stages = agent.get(Stages)
        self._records: dict[Hashable, tuple[int, Counters]] = {}
        self._iterators: WeakState[IteratorState | None] = WeakState()
        # The iterator whose element was skipped last.
        self._skipped: IteratorState

    def start(self) -> None:
        self.hook(internals.ITERATOR_INIT, self._starting, self._started)
        self.hook(internals.ITERATOR_NEXT, self._asking, self._served, self._ended)

    def record(self, last: StageState | None, consumer: Frames) -> tuple[int, Counters] | None:
        """The number and counters of the pipeline that ends in this stage and is read at this line."""
        key = (last and (last.name, last.site[:1]), consumer[:1])
        with self.agent.lock:
            if key not in self._records:
                if len(self._records) >= MAX_PIPELINES:
                    self.fault(f"only the first {MAX_PIPELINES} input pipelines were followed")
                    return None
                number, stages = len(self._records) + 1, self._stages.describe(last) if last else []
                counters = self.writer.counters(
                    "pipeline",
                    _COUNTERS,
                    number=number,
                    stages=stages,
                    stack=self.stack(consumer),
                    by_keras=self.sites.passes_through(internals.KERAS_FILES),
                )
                self._records[key] = number, counters
            return self._records[key]

    def _starting(self, iterator: Any, dataset: Any) -> tuple[Counters, float] | None:
        state = self._follow(iterator, dataset)
        return (state.counters, perf_counter()) if state else None

    @staticmethod
    def _started(token: tuple[Counters, float], _: None) -> None:
        token[0].setup_seconds += perf_counter() - token[1]

    def _follow(self, iterator: Any, dataset: Any) -> IteratorState | None:
        last = None if dataset is None else self._stages.of(dataset)
        # Keras wraps arrays in a pipeline that the script cannot improve.
        followed = last is not None and (last.generates or not last.only_keras)
        record = self.record(last, self.sites.here()) if followed else None
        if last is None or record is None:
            return self._iterators.put(iterator, None)
        number, counters = record
        counters.iterators += 1
        counters.first_depth, counters.last_depth = counters.first_depth or last.depth, last.depth
        new = [stage for stage in last.lineage() if not stage.iterated and not stage.by_keras]
        for stage in new:
            stage.iterated = True
        if new and counters.iterators > 1:
            counters.rebuilt += 1
            if counters.rebuilt == REBUILDS_FOR_DETAILS:
                self.writer.event("pipeline-rebuilt", number=number, stack=self.stack(new[0].site))
        return self._iterators.put(iterator, IteratorState(counters, self._steps.of(StepUnit.ITERATOR_ELEMENT)))

    def _asking(self, iterator: Any) -> object:
        state = self._iterators.by_id.get(id(iterator))
        if state is not None and state.skip > 0:
            state.skip -= 1
            self._skipped = state
            return ONLY_FAILURE
        if state is None and id(iterator) not in self._iterators.by_id:
            state = self._follow(iterator, internals.dataset_of(iterator))
        if state is None or not internals.executing_eagerly():
            return None
        state.samples += 1
        self._sampling.sample(state, steady=state.samples > _MIN_SAMPLES and state.counters.elements >= STEADY_AFTER)
        state.asked = perf_counter()
        return state

    @staticmethod
    def _served(state: IteratorState, _: object) -> None:
        waited = perf_counter() - state.asked
        # The first element starts the pipeline. The second element's step time still includes that, so it is left out.
        if state.samples == 1:
            state.counters.setup_seconds += waited
        elif state.samples > 2:
            count_wait(state.counters, waited, state.step_seconds)
        state.add_skipped(1)

    def _ended(self, state: IteratorState, _: BaseException) -> None:
        if state is ONLY_FAILURE:
            state = self._skipped
            state.skip += 1
            state.flush()
        state.counters.exhausted += 1


def count_wait(counters: Counters, wait_seconds: float, step_seconds: float) -> None:
    counters.timed += 1
    if wait_seconds > SLOW_SECONDS:
        counters.slow += 1
    counters.wait_seconds += wait_seconds
    counters.step_seconds += step_seconds
