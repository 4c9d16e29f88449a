"""Finds convolutions and matrix products in float16 on a CPU or in float64 on a GPU, and the line that chose that."""

from __future__ import annotations

import re
from collections import deque
from functools import partial
from typing import Any

from ...recording.counters import Counters
from ...recording.device_names import is_host, short_device
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from ..devices.creation import DeviceCreation
from ..placement.in_eager import EAGER_OP_SAMPLED
from .step_graphs import STEP_REPEATED, Step, StepOps

_HEAVY = re.compile(r"(Conv[23]D|Conv|DepthwiseConv2dNative|(Batch)?MatMul(V\d)?|Einsum)$")
# By whether the op runs on a GPU.
_SLOW_TYPE = {False: "float16", True: "float64"}


class SlowTypes(Observer):
    area = Area.TIMING
    inherited = ("_settings", "_layers")

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._devices = agent.get(DeviceCreation)
        # For each type: the latest call that chose it for all of Keras, as text, and its line.
        self._settings: dict[str, tuple[str, Frames]] = {}
        # For each type: the line of the first layer that was given it by name.
        self._layers: dict[str, Frames] = {}
        self._eager: dict[str, Counters] = {}

    def start(self) -> None:
        for name, point in internals.SET_DTYPE.items():
            self.hook(point, partial(self._setting, name))
        self.hook(internals.LAYER_DTYPE, self._making_layer)
        self.subscribe(STEP_REPEATED, self._look)
        self.subscribe(EAGER_OP_SAMPLED, self._sampled)

    def _setting(self, function: str, *args: Any, **kwargs: Any) -> None:
        name, site = internals.policy_name(next(iter([*args, *kwargs.values()]), None)), self.sites.here()
        # Keras calls these by itself too, when it is imported and to restore a setting.
        if name and site and not self.sites.passes_through(internals.KERAS_FILES):
            self._settings[name.replace("mixed_", "")] = f'{function}("{name}")', site

    def _making_layer(self, *args: Any, **_: Any) -> None:
        dtype = args[-1].replace("mixed_", "") if args and type(args[-1]) is str else ""
        if dtype in _SLOW_TYPE.values() and dtype not in self._layers:
            self._layers[dtype] = self.sites.here()

    def _look(self, step: Step, ops: StepOps) -> None:
        found: dict[bool, list[Any]] = {}
        for op in ops.all:
            if _HEAVY.match(op.type):
                on_gpu = self._devices.has_gpu and "CPU" not in op.device.upper()
                if op.outputs[0].dtype.name == _SLOW_TYPE[on_gpu]:
                    found.setdefault(on_gpu, []).append(op)
        for on_gpu, heavy in found.items():
            number = step.recorded()
            if number is not None:
                fields = self._describe(on_gpu, [op.type for op in heavy], self._origin(heavy[0]))
                self.writer.event("heavy-ops", step=number, **fields)

    def _sampled(self, op_type: str, inputs: list[Any], outputs: list[Any], ops: int, seconds: float) -> None:
        if outputs and _HEAVY.match(op_type):
            on_gpu, dtype = not is_host(short_device(outputs[0].device) or "CPU"), outputs[0].dtype.name
            if dtype == _SLOW_TYPE[on_gpu]:
                if dtype in self._eager:
                    self._eager[dtype].seconds += seconds * ops
                else:
                    # The first op's time is left out, since it also prepares the kernel.
                    fields = self._describe(on_gpu, [op_type], self.sites.here())
                    self._eager[dtype] = self.writer.counters("heavy-ops", ("seconds",), **fields)

    def _describe(self, on_gpu: bool, op_types: list[str], site: Frames) -> dict[str, Any]:
        dtype = _SLOW_TYPE[on_gpu]
        setting, site = self._settings.get(dtype, (None, self._layers.get(dtype) or site))
        types = sorted(set(op_types))
        return {"dtype": dtype, "on_gpu": on_gpu, "op_types": types, "stack": self.stack(site), "setting": setting}

    def _origin(self, heavy: Any) -> Frames:
        """The line of the nearest op before this one that has the type, and got it from none of its inputs."""
        dtype, pending, seen = heavy.outputs[0].dtype, deque([heavy]), {heavy.name}
        while pending:
            op = pending.popleft()
            sources = [tensor.op for tensor in op.inputs if tensor.dtype.base_dtype == dtype]
            if not sources and op.type != "ReadVariableOp":
                return self.sites.select(internals.op_frames(op)) or self.sites.here()
            pending += [source for source in sources if source.name not in seen]
            seen.update(source.name for source in sources)
        return self.sites.select(internals.op_frames(heavy)) or self.sites.here()
