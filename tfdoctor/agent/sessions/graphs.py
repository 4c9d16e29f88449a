"""Follows the size of each graph from run to run, and finds the lines that add to it."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from time import time
from typing import Any

from ...recording.counters import Counters, Series, unrecorded
from ...recording.thresholds import ADDITIONS_FOR_DETAILS
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from ..core.weak_state import WeakState
from .variables import GraphVariables

# Later graphs are recorded only if they grow, so a graph per item cannot fill the recording.
MAX_LISTED_GRAPHS = 100
# This only bounds the recording. One mistake adds ops from a few call sites.
MAX_GROWTH_RECORDS = 300
# These two bound the agent's memory for a graph that keeps growing.
MAX_SITES_PER_GRAPH = 2_000
MAX_REQUESTS_PER_GRAPH = 1_000
# The key under which all further sets of fetches count as one. No hash has this value.
OTHER_REQUESTS = -1
# Finding an op's line takes about 30 us, so a large addition is sampled.
MAX_TRACED_OPS = 256

_GRAPH_COUNTERS = ("runs", "ops_first_run", "ops_last_run", "variable_bytes", "constant_bytes", "added_bytes", "stages")
_GROWTH_COUNTERS = ("times", "ops", "first_run", "last_run", "run_seconds")
_RUN_COLUMNS = ("run", "ops", "run_seconds")


def _copy(source: Counters, target: Counters, names: tuple[str, ...]) -> None:
    for name in names:
        setattr(target, name, getattr(source, name))


class Growth:
    """What one call stack has added to one graph."""

    def __init__(self) -> None:
        self.counters = unrecorded(_GROWTH_COUNTERS)
        self.series: Series | None = None


class Request:
    """One distinct set of fetches, or with `is_mixed`, all those past the limit."""

    def __init__(self, is_mixed: bool) -> None:
        self.counters = unrecorded(("runs",))
        self.is_mixed = is_mixed

    def record_in(self, counters: Counters) -> None:
        counters.runs = self.counters.runs
        self.counters = counters


class GraphState:
    def __init__(self, number: int) -> None:
        self.number = number
        self.counters = unrecorded(_GRAPH_COUNTERS)
        self.series: Series | None = None
        # The run at which the series next wants a row.
        self.due = 0.0
        self.version = -1
        self.op_count = 0
        self.variables = GraphVariables()
        self.constant_bytes = 0
        self.has_iterators = False
        self.requested_devices: set[str] = set()
        self.keeps_growing = False
        self.requests: dict[int, Request] = {}
        self.growth: dict[Frames, Growth] = {}
        # Imported ops carry no stack of their own: (first index, end index, the importing site).
        self.imports: list[tuple[int, int, Frames]] = []

    def has_no_room_for(self, key: int) -> bool:
        return len(self.requests) >= MAX_REQUESTS_PER_GRAPH and key not in self.requests


class Graphs(Observer):
    area = Area.GRAPHS

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._states: WeakState[GraphState] = WeakState()
        self._numbers = itertools.count(1)
        self._listed = 0
        self._growth_records = 0

    def start(self) -> None:
        self.hook(internals.GRAPH_IMPORT, self._importing, self._imported)

    def state_of(self, graph: Any) -> GraphState:
        return self._states.get(graph) or self._states.put(graph, GraphState(next(self._numbers)))

    def scan_new_ops(self, graph: Any, state: GraphState) -> list[Growth]:
        """Before a run: count the ops added since the last run, and return the call sites that added them."""
        version = graph.version
        if version == state.version:
            return []
        first_run, state.version = state.version < 0, version
        ops = graph.get_operations()
        known, state.op_count = state.op_count, len(ops)
        if first_run:
            state.counters.ops_first_run = len(ops)
            if self._listed < MAX_LISTED_GRAPHS:
                self._listed += 1
                self._record_graph(state)
        state.counters.ops_last_run = len(ops)
        bytes_before = state.variables.total_bytes + state.constant_bytes
        added_variables = state.variables.add(ops[known:])
        state.counters.variable_bytes = state.variables.total_bytes
        state.constant_bytes += internals.constant_bytes(ops[known:])
        state.counters.constant_bytes = state.constant_bytes
        state.requested_devices.update(op.device for op in ops[known:])
        state.has_iterators = state.has_iterators or any("IteratorGetNext" in op.type for op in ops[known:])
        if first_run or len(ops) <= known:
            return []
        state.counters.added_bytes += state.variables.total_bytes + state.constant_bytes - bytes_before
        if added_variables:
            state.counters.stages += 1
        return self._attribute(state, ops, known)

    def record_run(self, state: GraphState, growths: list[Growth], run: float, seconds: float) -> None:
        if state.series is None:
            state.due = float("inf")
        else:
            state.series.add(run, state.op_count, seconds, time())
            state.due = state.series.due
        for growth in growths:
            growth.counters.run_seconds += seconds
            if growth.series is not None:
                growth.series.add(growth.counters.times, run, state.op_count, seconds)

    def _record_graph(self, state: GraphState) -> None:
        counters, state.series = self.writer.series(
            "graph", _GRAPH_COUNTERS, (*_RUN_COLUMNS, "time"), rows=64, graph=state.number
        )
        _copy(state.counters, counters, _GRAPH_COUNTERS)
        state.counters = counters

    def _attribute(self, state: GraphState, ops: list[Any], known: int) -> list[Growth]:
        added = len(ops) - known
        indices = range(known, len(ops), math.ceil(added / MAX_TRACED_OPS))
        types: dict[Frames, Counter[str]] = {}
        for index in indices:
            types.setdefault(self._site_of(state, ops[index], index), Counter())[ops[index].type] += 1
        state.imports.clear()
        return [
            self._note_growth(state, site, round(sum(counts.values()) * added / len(indices)), counts)
            for site, counts in types.items()
        ]

    def _site_of(self, state: GraphState, op: Any, index: int) -> Frames:
        for first, end, site in state.imports:
            if first <= index < end:
                return site
        return self.sites.select(internals.op_frames(op))

    def _note_growth(self, state: GraphState, site: Frames, ops: int, types: Counter[str]) -> Growth:
        growth = state.growth.get(site)
        if growth is None:
            if len(state.growth) >= MAX_SITES_PER_GRAPH:
                self.fault(f"more than {MAX_SITES_PER_GRAPH:,} places added ops to one graph; some were forgotten")
                state.growth = {key: kept for key, kept in state.growth.items() if kept.series}
            growth = state.growth[site] = Growth()
            growth.counters.first_run = state.counters.runs + 1
        growth.counters.times += 1
        state.keeps_growing |= growth.counters.times > 1
        growth.counters.ops += ops
        growth.counters.last_run = state.counters.runs + 1
        if growth.counters.times == ADDITIONS_FOR_DETAILS:
            self._record_growth(state, site, growth, types)
        return growth

    def _record_growth(self, state: GraphState, site: Frames, growth: Growth, types: Counter[str]) -> None:
        self._growth_records += 1
        if self._growth_records > MAX_GROWTH_RECORDS:
            self.fault(f"more than {MAX_GROWTH_RECORDS} places added ops; the rest are unseen")
            return
        if state.series is None:
            self._record_graph(state)
        counters, growth.series = self.writer.series(
            "graph-growth",
            _GROWTH_COUNTERS,
            ("addition", *_RUN_COLUMNS),
            rows=16,
            graph=state.number,
            stack=self.stack(site),
            op_types=[name for name, _ in types.most_common(12)],
        )
        _copy(growth.counters, counters, _GROWTH_COUNTERS)
        growth.counters = counters

    def _importing(self, graph: Any, *_: Any, **__: Any) -> tuple[Any, GraphState, int] | None:
        state = self._states.get(graph)
        if state is None or state.version < 0 or len(state.imports) >= MAX_TRACED_OPS:
            return None
        return graph, state, len(graph.get_operations())

    def _imported(self, token: tuple[Any, GraphState, int], _: object) -> None:
        graph, state, first = token
        state.imports.append((first, len(graph.get_operations()), self.sites.here()))
