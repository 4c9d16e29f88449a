"""Has a session hand back its per-device graphs, once for each distinct set of fetches."""

from __future__ import annotations

from typing import Any

from ...recording.vocabulary import Area, UnitKind
from ..core.agent import Agent
from ..devices.creation import Runtime
from ..sessions.graphs import Request
from ..sessions.lifecycle import SessionState
from ..sessions.run_metadata import Capture, needed_ops, options_with
from .partitions import Partitions
from .recorder import Placements


class SessionPlacement:
    def __init__(self, agent: Agent, runtime: Runtime, placements: Placements) -> None:
        self._agent = agent
        self._runtime = runtime
        self._placements = placements

    def begin(
        self, session: Any, state: SessionState, request: Request, ops: list[Any], feeds: Any, buffers: tuple[Any, ...]
    ) -> Capture | None:
        """Before the first run of a request. `buffers` is empty where the run takes no options."""
        placements, site = self._placements, self._agent.sites.here()
        if not ops or not placements.admits(site, state.graph.op_count, state.graph.constant_bytes):
            return None
        needed = needed_ops(ops, feeds)
        placements.note_usage(needed)
        devices = self._runtime.devices_of(session, state)

        def read(metadata: Any) -> None:
            partitions = Partitions(metadata.partition_graphs, session.graph)
            request.record_in(placements.record("session run", UnitKind.SESSION, devices, site, partitions))

        options = options_with(session, buffers, output_partition_graphs=True)
        if options is not None:
            return Capture(Area.PLACEMENT, options, read)
        if len(devices) == 1:
            request.record_in(
                placements.record_whole("session run", UnitKind.SESSION, devices, site, devices[0], needed)
            )
        else:
            placements.skip("callables, partial runs, traced runs and remote sessions do not reveal their placement")
        return None
