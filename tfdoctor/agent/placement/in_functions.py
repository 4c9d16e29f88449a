"""Has TensorFlow collect a function's per-device graphs while it runs for the first time."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...recording.counters import Counters
from ...recording.device_names import short_device
from ...recording.vocabulary import UnitKind
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..devices.creation import Runtime
from .partitions import Partitions
from .recorder import Placements


class FirstCall(NamedTuple):
    function: Any
    site: Frames
    collecting: bool


class FunctionPlacement:
    def __init__(self, agent: Agent, runtime: Runtime, placements: Placements) -> None:
        self._agent = agent
        self._runtime = runtime
        self._placements = placements
        # There is one collector. tf.summary.trace_on uses it too, and must get only what it asked for.
        self._script_collects = False
        self._collecting = False
        for points, state in ((internals.COLLECTION_ON, True), (internals.COLLECTION_OFF, False)):
            for point in points:
                agent.hooks.around(point, lambda _, on=state: setattr(self, "_script_collects", on))

    def begin(self, function: Any) -> FirstCall | None:
        site, graph = self._agent.sites.here(), function.graph
        if self._placements.is_full(site):
            return None
        ops = [op for each in (graph, *internals.called_graphs(graph).values()) for op in each.get_operations()]
        if not self._placements.admits(site, len(ops), internals.constant_bytes(ops)):
            return None
        self._placements.note_usage(ops)
        context = internals.eager_context()
        with self._agent.lock:
            free = not (self._collecting or self._script_collects or context is None)
            collecting = free and not internals.is_compiled(function)
            if collecting:
                self._collecting = True
                internals.collect_graphs(context, True)
        return FirstCall(function, site, collecting)

    def finish(self, call: FirstCall, results: Any) -> Counters | None:
        graph, devices = call.function.graph, self._runtime.eager_devices
        collected = self.stop(call)
        if internals.is_compiled(call.function):
            return self._placements.record_compiled(graph.name, devices, call.site, self._device_of(results))
        # Eager ops on other threads are collected too, each as a tiny function.
        own = max(collected, key=lambda graphs: len(graphs.pre_optimization_graph.node), default=None)
        if own is not None:
            partitions = Partitions(own.partition_graphs, graph)
            return self._placements.record(graph.name, UnitKind.FUNCTION, devices, call.site, partitions)
        if len(devices) == 1:
            ops = graph.get_operations()
            return self._placements.record_whole(graph.name, UnitKind.FUNCTION, devices, call.site, devices[0], ops)
        self._placements.skip("a function first ran while another graph was being collected")
        return None

    def stop(self, call: FirstCall) -> list[Any]:
        if not call.collecting:
            return []
        self._collecting = False
        if self._script_collects:
            return []
        context = internals.eager_context()
        try:
            return list(context.export_run_metadata().function_graphs)
        finally:
            internals.collect_graphs(context, False)

    def _device_of(self, results: Any) -> str:
        outputs = internals.flatten(results)
        names = [getattr(output, "device", None) for output in outputs] + [internals.eager_context().device_name]
        default = next((device for device in self._runtime.eager_devices if device.startswith("GPU")), "CPU:0")
        return next(filter(None, map(short_device, names)), default)
