"""Times the wait for an iterator inside a session, by tracing a few of its runs in software."""

from __future__ import annotations

import functools
from time import perf_counter
from typing import Any

from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.observer import Observer
from ..core.weak_state import WeakState
from ..sessions.run_metadata import needed_ops
from ..sessions.runs import RUN_STARTING, Run
from .iterators import PipelineRecord, Pipelines
from .stages import Stages, StageState

# Of the runs that are timed, the first FIRST_SAMPLES are traced, and after that one in LATER_SPACING.
FIRST_SAMPLES = 16
LATER_SPACING = 5
_SOFTWARE_TRACE = 1
_NEXT_OPS = (
    "IteratorGetNext",
    "IteratorGetNextSync",
    "IteratorGetNextAsOptional",
    "MultiDeviceIteratorGetNextFromShard",
)


class Waits:
    """The iterator ops that one set of fetches runs."""

    def __init__(self, names: set[str], record: PipelineRecord | None) -> None:
        self.names = names
        self.record = record
        self.samples = 0
        # The time and the count of runs at the last sample.
        self.last_time: float | None = None
        self.last_runs = 0.0


class SessionWaits(Observer):
    area = Area.PIPELINES
    inherited = ("_iterators",)

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._pipelines = agent.get(Pipelines)
        self._stages = agent.get(Stages)
        # For each graph, the last stage behind each iterator's op.
        self._iterators: WeakState[dict[str, StageState]] = WeakState()
        # For each set of fetches.
        self._waits: WeakState[Waits] = WeakState()

    def start(self) -> None:
        self.hook(internals.GRAPH_ITERATOR, lambda dataset, *_, **__: [dataset], self._made)
        self.hook(internals.ITERATOR_INITIALIZER, self._initializing)
        self.subscribe(RUN_STARTING, self._running)

    def _made(self, token: list[Any], iterator: Any) -> None:
        self._initializing(iterator, token[0])

    def _initializing(self, iterator: Any, dataset: Any = None, *_: Any, **__: Any) -> None:
        if not internals.executing_eagerly():
            op = internals.iterator_op(iterator)
            known = self._iterators.get(op.graph) or self._iterators.put(op.graph, {})
            known.setdefault(op.name, self._stages.of(dataset))

    def _running(self, run: Run) -> None:
        # The first run also starts the pipeline, so its wait says nothing about the others.
        if run.is_first or not run.state.graph.has_iterators:
            return
        if run.request.is_mixed:
            self.fault("a graph with iterators was run with too many different sets of fetches")
            return
        waits = self._waits.get(run.request)
        if waits is None:
            waits = self._waits.put(run.request, self._find(run.session.graph, needed_ops(run.ops, run.feeds)))
        if waits.record is None:
            return
        waits.samples += 1
        now, runs = perf_counter(), run.request.counters.runs
        last_time, new_runs = waits.last_time, runs - waits.last_runs
        waits.last_time, waits.last_runs = now, runs
        waits.record.counters.elements += new_runs
        if last_time is not None and (waits.samples <= FIRST_SAMPLES or waits.samples % LATER_SPACING == 0):
            read = functools.partial(_count_traced_wait, waits, (now - last_time) / max(new_runs, 1))
            run.metadata.ask(self, read, trace_level=_SOFTWARE_TRACE)

    def _find(self, graph: Any, needed: list[Any]) -> Waits:
        ops = [op for op in needed if op.type in _NEXT_OPS]
        known = self._iterators.get(graph) or {}
        stages = [known[op.inputs[0].op.name] for op in ops if op.inputs[0].op.name in known]
        record = self._pipelines.record(stages[0] if stages else None, self.sites.here()) if ops else None
        if record is not None:
            record.counters.iterators = 1
        return Waits({op.name for op in ops}, record)


def _count_traced_wait(waits: Waits, step_seconds: float, metadata: Any) -> None:
    nodes = [node for device in metadata.step_stats.dev_stats for node in device.node_stats]
    micros = [node.all_end_rel_micros for node in nodes if node.node_name in waits.names]
    if micros and waits.record is not None:
        waits.record.count_wait(max(micros) / 1e6, step_seconds)
