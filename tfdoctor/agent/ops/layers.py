"""Notes which Keras layer adds which ops to a graph, and the line that made the layer."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from ..core.weak_state import WeakState


class LayerCall(NamedTuple):
    name: str
    made_at: Frames
    called_at: Frames
    # The graph's version before and after it.
    first: int
    last: int = 0


class Layers(Observer):
    area = Area.OPS
    inherited = ("_made_at", "_calls")

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._made_at: WeakState[Frames] = WeakState()
        # For each graph, in the order in which they ended: a layer comes before the one that called it.
        self._calls: WeakState[list[LayerCall]] = WeakState()
        self._numbers: WeakState[dict[str, int]] = WeakState()

    def start(self) -> None:
        if self.agent.settings.time_ops:
            self.hook(internals.LAYER_INIT, self._making)
            self.hook(internals.LAYER_CALL, self._calling, self._called)

    def call_of(self, op: Any) -> LayerCall | None:
        calls, numbers = self._calls.get(op.graph), self._numbers.get(op.graph)
        if not calls:
            return None
        if numbers is None or op.name not in numbers:
            numbers = self._numbers.put(op.graph, internals.op_numbers(op.graph))
        return next((call for call in calls if call.first < numbers[op.name] <= call.last), None)

    def _making(self, layer: Any, *_: Any, **__: Any) -> None:
        self._made_at.put(layer, self.sites.here())

    def _calling(self, layer: Any, *_: Any, **__: Any) -> tuple[Any, LayerCall] | None:
        if internals.executing_eagerly():
            return None
        graph = internals.default_graph()
        return graph, LayerCall(
            internals.layer_name(layer), self._made_at.get(layer) or (), self.sites.here(), graph.version
        )

    def _called(self, token: tuple[Any, LayerCall], _: object) -> None:
        graph, call = token
        (self._calls.get(graph) or self._calls.put(graph, [])).append(call._replace(last=graph.version))
