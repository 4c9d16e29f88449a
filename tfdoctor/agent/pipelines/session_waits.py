"""Times the wait for an iterator inside a session, by tracing a few of its runs in software."""

from __future__ import annotations

from time import perf_counter
from typing import Any

from ...recording.counters import Counters
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.weak_state import WeakState
from ..sessions.graphs import GraphState, Request
from ..sessions.run_metadata import Capture, needed_ops, options_with
from .iterators import Pipelines, count_wait
from .stages import StageState

# Of the runs that get a close look, the first few are all traced, and then one in so many.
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

    def __init__(self, names: set[str], counters: Counters | None) -> None:
        self.names = names
        self.counters = counters
        self.samples = 0
        self.last: tuple[float, float] | None = None


class SessionWaits:
    def __init__(self, agent: Agent, pipelines: Pipelines) -> None:
        self._agent = agent
        self._pipelines = pipelines
        # For each graph, the last stage behind each iterator's op.
        self._iterators: WeakState[dict[str, StageState]] = WeakState()
        agent.hooks.around(internals.GRAPH_ITERATOR, lambda dataset, *_, **__: [dataset], self._made)
        agent.hooks.around(internals.ITERATOR_INITIALIZER, self._initializing)

    def _made(self, token: list[Any], iterator: Any) -> None:
        self._initializing(iterator, token[0])

    def _initializing(self, iterator: Any, dataset: Any = None, *_: Any, **__: Any) -> None:
        if not internals.executing_eagerly():
            op = internals.iterator_op(iterator)
            known = self._iterators.get(op.graph) or self._iterators.put(op.graph, {})
            known.setdefault(op.name, self._pipelines.stages.of(dataset))

    def begin(
        self, session: Any, graph: GraphState, request: Request, ops: list[Any], feeds: Any, buffers: tuple[Any, ...]
    ) -> Capture | None:
        """Before a later run of a request."""
        if not graph.has_iterators:
            return None
        if request.waits is None:
            request.waits = self._find(session.graph, needed_ops(ops, feeds))
        waits: Waits = request.waits
        if waits.counters is None:
            return None
        waits.samples += 1
        now = (perf_counter(), request.counters.runs)
        last, waits.last = waits.last, now
        waits.counters.elements += now[1] - (last[1] if last else 0)
        options = options_with(session, buffers, trace_level=_SOFTWARE_TRACE)
        if last is None or options is None or (waits.samples > FIRST_SAMPLES and waits.samples % LATER_SPACING):
            return None
        step_seconds = (now[0] - last[0]) / max(now[1] - last[1], 1)

        def read(metadata: Any) -> None:
            nodes = [node for device in metadata.step_stats.dev_stats for node in device.node_stats]
            micros = [node.all_end_rel_micros for node in nodes if node.node_name in waits.names]
            if micros:
                count_wait(waits.counters, max(micros) / 1e6, step_seconds)

        return Capture(Area.PIPELINES, options, read)

    def _find(self, graph: Any, needed: list[Any]) -> Waits:
        ops = [op for op in needed if op.type in _NEXT_OPS]
        known = self._iterators.get(graph) or {}
        stages = [known[op.inputs[0].op.name] for op in ops if op.inputs[0].op.name in known]
        record = self._pipelines.record(stages[0] if stages else None, self._agent.sites.here()) if ops else None
        if record is not None:
            record[1].iterators = 1
        return Waits({op.name for op in ops}, record and record[1])
