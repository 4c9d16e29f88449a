"""The counts of one session's runs of one set of fetches."""

from __future__ import annotations

from ...recording.counters import Counters
from ..core.sampling import SampledLoop
from ..core.steps import StepCounter
from .graphs import GraphState, Request


class RunLoop(SampledLoop):
    """A skipped run is taken to feed and fetch as many bytes as the last sampled run."""

    def __init__(self, group: Counters, graph: GraphState, request: Request, steps: StepCounter) -> None:
        self._group = group
        self._graph = graph
        self._request = request
        self._steps = steps
        self.fed_bytes = self.fetched_bytes = 0
        # How many runs in a row have fed and fetched exactly these bytes.
        self.alike = 0

    def add_skipped(self, steps: int) -> None:
        self._group.fetched_bytes += steps * self.fetched_bytes
        self.count(steps)

    def count(self, runs: int) -> None:
        self._group.runs += runs
        self._group.fed_bytes += runs * self.fed_bytes
        self._graph.counters.runs += runs
        self._request.counters.runs += runs
        self._steps.step(runs)

    def fetched(self, amount: int) -> None:
        if amount != self.fetched_bytes:
            self.alike, self.fetched_bytes = 0, amount
            self.flush()
        self._group.fetched_bytes += amount
