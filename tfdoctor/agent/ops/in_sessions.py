"""Has a few runs of each set of fetches return the times of their ops."""

from __future__ import annotations

from typing import Any

from ...recording.counters import Counters
from ...recording.vocabulary import Area
from ..core.agent import Agent
from ..core.observer import Observer
from ..core.weak_state import WeakState
from ..internals import Span
from ..sessions.runs import RUN_STARTING, Run
from .attribution import OpRecorder

# A run is traced each time that the runs of its fetches have grown by this factor.
SPACING = 3
# This bounds the recording, and the cost for a graph that keeps changing.
MAX_TRACED = 60
_SOFTWARE_TRACE = 1


class Traced:
    def __init__(self) -> None:
        self.at_run = 0.0
        self.counters: Counters | None = None


class SessionOps(Observer):
    area = Area.OPS

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._recorder = agent.get(OpRecorder)
        self._latest: WeakState[Traced] = WeakState()
        self._traced = 0

    def start(self) -> None:
        if self.agent.settings.time_ops:
            self.subscribe(RUN_STARTING, self._running)

    def _running(self, run: Run) -> None:
        # The first run also prepares the graph.
        if run.is_first:
            return
        latest = self._latest.get(run.request) or self._latest.put(run.request, Traced())
        number = run.request.counters.runs + 1
        if latest.counters is not None:
            latest.counters.stands_for = number - latest.at_run
        if number < SPACING * latest.at_run:
            return
        if self._traced >= MAX_TRACED:
            self.fault(f"only {MAX_TRACED} runs were traced")
            return

        def read(metadata: Any) -> None:
            spans = _spans(metadata)
            seconds = max(span.end for span in spans) - min(span.start for span in spans) if spans else 0
            self._traced += 1
            latest.at_run = number
            latest.counters = self._recorder.record(
                spans, [run.session.graph], 1, wall_seconds=seconds, step_seconds=seconds
            )

        if not run.metadata.ask(self, read, trace_level=_SOFTWARE_TRACE):
            self.fault("a session's runs could not be traced: they take no options, or the program traces them itself")


def _spans(metadata: Any) -> list[Span]:
    spans = []
    for device in metadata.step_stats.dev_stats:
        for node in device.node_stats:
            # The label reads "name = Type(inputs)".
            op_type = node.timeline_label.partition(" = ")[2].partition("(")[0]
            start = node.all_start_nanos / 1e9 or node.all_start_micros / 1e6
            seconds = node.all_end_rel_nanos / 1e9 or node.all_end_rel_micros / 1e6
            spans.append(Span(f"{node.node_name}:{op_type}", start, start + seconds))
    return spans
