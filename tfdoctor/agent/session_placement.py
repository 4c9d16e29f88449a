"""Has a session hand back its per-device graphs, once for each distinct set of fetches."""

from __future__ import annotations

from typing import Any, Iterable, NamedTuple, Sequence

from ..recording.writer import unrecorded
from . import internals
from .callsites import Site
from .core import Agent
from .partitions import Partitions
from .placement import RUNS, Placements
from .runtime import Runtime
from .sessions import SessionState
from .tensors import ops_of

MAX_REQUESTS_PER_GRAPH = 1_000


class Capture(NamedTuple):
    session: Any
    state: SessionState
    key: int
    site: Site
    # The options and metadata to run with, in place of the script's.
    buffers: tuple[Any, Any]


class SessionPlacement:
    def __init__(self, agent: Agent, runtime: Runtime, placements: Placements) -> None:
        self._agent = agent
        self._runtime = runtime
        self._placements = placements
        self._uncounted = unrecorded(RUNS)

    def begin(
        self,
        session: Any,
        state: SessionState,
        key: int,
        targets: Sequence[Any],
        fetches: Sequence[Any],
        feeds: Any,
        buffers: tuple[Any, ...],
    ) -> Capture | None:
        """Before the first run of a request. `buffers` is empty where the run takes no options."""
        requests = state.graph.requests
        if len(requests) >= MAX_REQUESTS_PER_GRAPH:
            for stale in [known for known, counters in requests.items() if counters is self._uncounted]:
                requests.pop(stale, None)
        requests[key] = self._uncounted
        capture: Capture | None = self._agent.attempt(
            "placement", self._prepare, session, state, key, ops_of([*targets, *fetches]), feeds, buffers
        )
        return capture

    def finish(self, capture: Capture) -> None:
        metadata = internals.proto("RunMetadata")()
        try:
            metadata.ParseFromString(internals.session_api().TF_GetBuffer(capture.buffers[1]))
        finally:
            self.abandon(capture)
        session, state = capture.session, capture.state
        devices = self._runtime.devices_of(session, state)
        partitions = Partitions(metadata.partition_graphs, session.graph)
        counters = self._placements.record("session run", "session", devices, capture.site, partitions)
        counters.runs += 1
        state.graph.requests[capture.key] = counters

    @staticmethod
    def abandon(capture: Capture) -> None:
        for buffer in capture.buffers:
            internals.session_api().TF_DeleteBuffer(buffer)

    def _prepare(
        self, session: Any, state: SessionState, key: int, ops: list[Any], feeds: Any, buffers: tuple[Any, ...]
    ) -> Capture | None:
        placements, site = self._placements, self._agent.sites.here()
        if not ops or not placements.admits(site, state.graph.op_count, state.graph.constant_bytes):
            return None
        needed = _needed(ops, [internals.fed_tensor(feed) for feed in feeds or () if not isinstance(feed, tuple)])
        placements.note_usage(needed)
        options = _capturing_options(session, buffers[0]) if buffers and state.local else None
        if options is not None:
            api = internals.session_api()
            return Capture(session, state, key, site, (api.TF_NewBufferFromString(options), api.TF_NewBuffer()))
        devices = self._runtime.devices_of(session, state)
        if len(devices) == 1:
            counters = placements.record_whole("session run", "session", devices, site, devices[0], needed)
            state.graph.requests[key] = counters
        else:
            placements.skip("callables, partial runs, traced runs and remote sessions do not reveal their placement")
        return None


def _capturing_options(session: Any, scripts_options: Any) -> bytes | None:
    """The script's options with the capture added; None if the script wants the metadata for itself."""
    options, config = internals.proto("RunOptions")(), session._config
    if scripts_options is not None:
        options.ParseFromString(internals.session_api().TF_GetBuffer(scripts_options))
    if (
        options.trace_level
        or options.output_partition_graphs
        or config.graph_options.build_cost_model
        or config.experimental.HasField("session_metadata")
        or getattr(config.experimental, "disable_output_partition_graphs", False)
    ):
        return None
    options.output_partition_graphs = True
    return bytes(options.SerializeToString())


def _needed(ops: list[Any], fed: Iterable[Any]) -> list[Any]:
    """The ops that a run of these executes."""
    seen = {tensor.op.name for tensor in fed}
    needed, pending = [], list(ops)
    while pending:
        op = pending.pop()
        if op.name not in seen:
            seen.add(op.name)
            needed.append(op)
            pending += [*(tensor.op for tensor in op.inputs), *op.control_inputs]
    return needed
