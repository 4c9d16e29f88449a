"""Records where a session's ops were placed, once for each distinct set of fetches."""

from __future__ import annotations

from typing import Any

from ...recording.vocabulary import Area, UnitKind
from ..core.agent import Agent
from ..core.observer import Observer
from ..devices.creation import DeviceCreation
from ..sessions.run_metadata import needed_ops
from ..sessions.runs import RUN_STARTING, Run
from .partitions import Partitions
from .recorder import Placements

_UNIT = "session run"


class SessionPlacement(Observer):
    area = Area.PLACEMENT

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._devices = agent.get(DeviceCreation)
        self._placements = agent.get(Placements)

    def start(self) -> None:
        self.subscribe(RUN_STARTING, self._running)

    def _running(self, run: Run) -> None:
        if not (run.is_first and run.ops):
            return
        placements, site, graph = self._placements, self.sites.here(), run.state.graph
        if run.request.is_mixed:
            placements.skip("a graph was run with too many different sets of fetches", graph.requested_devices)
            return
        if not placements.admits(site, graph.op_count, graph.constant_bytes, graph.requested_devices):
            return
        needed = needed_ops(run.ops, run.feeds)
        placements.note_usage(needed)
        devices = self._devices.devices_of(run.session, run.state)
        # Not `run` itself: that would make a cycle, and keep the session and its feeds alive.
        request, session_graph = run.request, run.session.graph

        def read(metadata: Any) -> None:
            partitions = Partitions(metadata.partition_graphs, session_graph)
            request.record_in(placements.record(_UNIT, UnitKind.SESSION, devices, site, partitions))

        if run.metadata.ask(self, read, output_partition_graphs=True):
            return
        if len(devices) == 1:
            request.record_in(placements.record_whole(_UNIT, UnitKind.SESSION, devices, site, devices[0], needed))
        else:
            reason = "callables, partial runs, traced runs and remote sessions do not reveal their placement"
            placements.skip(reason, (op.device for op in needed if devices))
