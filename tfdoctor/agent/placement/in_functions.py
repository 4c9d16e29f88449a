"""Records where a function's ops were placed, when it runs for the first time."""

from __future__ import annotations

from typing import Any

from ...recording.counters import Counters
from ...recording.device_names import short_device
from ...recording.vocabulary import Area, UnitKind
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from ..devices.creation import DeviceCreation
from ..functions.calls import FIRST_CALL, CallLoop
from ..functions.run_metadata import CallMetadata
from .partitions import Partitions
from .recorder import Placements


class FunctionPlacement(Observer):
    area = Area.PLACEMENT

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._devices = agent.get(DeviceCreation)
        self._placements = agent.get(Placements)

    def start(self) -> None:
        self.subscribe(FIRST_CALL, self._calling)

    def _calling(self, function: Any, loop: CallLoop, metadata: CallMetadata) -> None:
        site, graph = self.sites.here(), function.graph
        ops = [op for each in (graph, *internals.called_graphs(graph).values()) for op in each.get_operations()]
        if not self._placements.admits(site, len(ops), internals.constant_bytes(ops), (op.device for op in ops)):
            return
        self._placements.note_usage(ops)

        def read(collected: Any, results: Any) -> None:
            counters = self._record(function, site, collected, results)
            if counters is not None:
                loop.record_in(counters)

        metadata.ask(self, read)

    def _record(self, function: Any, site: Frames, collected: Any, results: Any) -> Counters | None:
        graph, devices, placements = function.graph, self._devices.eager_devices, self._placements
        if internals.is_compiled(function):
            return placements.record_compiled(graph.name, devices, site, self._device_of(results))
        # Eager ops on other threads are collected too, each as a tiny function.
        candidates = [] if collected is None else collected.function_graphs
        own = max(candidates, key=lambda graphs: len(graphs.pre_optimization_graph.node), default=None)
        if own is not None:
            partitions = Partitions(own.partition_graphs, graph)
            return placements.record(graph.name, UnitKind.FUNCTION, devices, site, partitions)
        if len(devices) == 1:
            ops = graph.get_operations()
            return placements.record_whole(graph.name, UnitKind.FUNCTION, devices, site, devices[0], ops)
        requests = (op.device for op in graph.get_operations())
        placements.skip("a function first ran while another graph was being collected", requests)
        return None

    def _device_of(self, results: Any) -> str:
        outputs = internals.flatten(results)
        names = [getattr(output, "device", None) for output in outputs] + [internals.eager_context().device_name]
        default = next((device for device in self._devices.eager_devices if device.startswith("GPU")), "CPU:0")
        return next(filter(None, map(short_device, names)), default)
