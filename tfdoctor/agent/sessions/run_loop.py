"""The counts of one session's runs of one set of fetches, and the runs that are only counted."""

from __future__ import annotations

from collections import Counter

from ...recording.counters import Counters
from ..core.sampling import SampledLoop
from ..core.steps import StepCounter
from .graphs import GraphState, Request

# Runs are skipped only after a session has had this many that fed and fetched the same bytes as the one before.
ALIKE_RUNS = 1_000


class SkippedRuns(SampledLoop):
    """A session is sampled as a whole, so that many sets of fetches cost no more than one."""

    def __init__(self) -> None:
        self.loops: list[RunLoop] = []
        self.alike = 0

    def add_skipped(self, steps: int) -> None:
        loops, self.loops = self.loops, []
        fed = fetched = 0
        for loop, runs in Counter(loops).items():
            loop.request.counters.runs += runs
            fed += runs * loop.fed_bytes
            fetched += runs * loop.fetched_bytes
        # The other counters are the session's, which all its loops share.
        if loops:
            loops[0].add_to_session(len(loops), fed, fetched)


class RunLoop:
    """A skipped run is taken to feed and fetch as many bytes as the last sampled run."""

    def __init__(
        self, group: Counters, graph: GraphState, request: Request, steps: StepCounter, skipped: SkippedRuns
    ) -> None:
        self._group = group
        self._graph = graph
        self.request = request
        self._steps = steps
        self.fed_bytes = self.fetched_bytes = 0
        self._skipped = skipped
        self._sampled = 0
        # How many sampled runs in a row have fed and fetched exactly these bytes.
        self._alike = 0
        self.may_skip = False

    def add_to_session(self, runs: int, fed: int, fetched: int) -> None:
        group = self._group
        group.runs += runs
        group.fed_bytes += fed
        group.fetched_bytes += fetched
        self._graph.counters.runs += runs
        self._steps.step(runs)

    def fed(self, amount: int, is_large: bool) -> None:
        """Count a sampled run. Large feeds are compared at every run, so such a loop is never skipped."""
        self._sampled += 1
        self._alike += 1
        if amount != self.fed_bytes or is_large:
            self._change()
            self.fed_bytes = amount
        self.request.counters.runs += 1
        self.add_to_session(1, amount, 0)

    def fetched(self, amount: int) -> None:
        if amount != self.fetched_bytes:
            self._change()
            self.fetched_bytes = amount
        self._group.fetched_bytes += amount
        if self._alike:
            self._skipped.alike += 1
            # One whose bytes have ever changed must prove itself alone.
            self.may_skip = self._alike >= min(self._sampled - 1, ALIKE_RUNS)

    def _change(self) -> None:
        if self.may_skip:
            self._skipped.flush()
        self._alike, self.may_skip = 0, False
