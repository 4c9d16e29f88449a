"""Records which ops the script uses, with their dtypes and what the kernel registry has for them."""

from __future__ import annotations

from typing import Any, Dict, Iterable, List

from ...recording import protos
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.observer import Observer
from ..devices.creation import DeviceCreation

Attributes = Dict[str, List[str]]

# About twice as many as TensorFlow has op types.
MAX_USES = 3_000
# One op's kernels take about a tenth as long to fetch as all of them.
_SINGLE_LOOKUPS = 8


def attributes_of(op: Any) -> Attributes:
    # Serialising a constant's node would copy its value.
    if op.type == "Const":
        return {"dtype": [protos.dtype_name(op.outputs[0].dtype.as_datatype_enum)]}
    return protos.node_attributes(op.node_def)


class OpUsage(Observer):
    area = Area.PLACEMENT

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._devices = agent.get(DeviceCreation)
        self._uses: set[tuple[str, str]] = set()
        self._op_types: set[str] = set()
        self._registry: dict[str, list[Any]] | None = None

    def note(self, uses: Iterable[tuple[str, Attributes]]) -> None:
        new = []
        for op_type, attributes in uses:
            key = (op_type, repr(attributes))
            if key in self._uses or op_type.startswith("_"):
                continue
            if len(self._uses) >= MAX_USES:
                self.fault(f"only the first {MAX_USES:,} kinds of op were recorded")
                break
            self._uses.add(key)
            new.append({"op_type": op_type, "attributes": attributes})
            self._record_kernels(op_type)
        if new:
            self.writer.event("ops-used", ops=new)

    def _record_kernels(self, op_type: str) -> None:
        # A CPU build's registry says nothing about GPUs, unless a plug-in has added to it.
        if op_type in self._op_types or not (self._devices.has_gpu or internals.is_cuda_build()):
            return
        self._op_types.add(op_type)
        if len(self._op_types) <= _SINGLE_LOOKUPS:
            kernels = internals.registered_kernels(op_type).kernel
        else:
            self._registry = self._registry or protos.kernels_by_op(internals.registered_kernels())
            # An op library may have been loaded since.
            kernels = self._registry.get(op_type) or internals.registered_kernels(op_type).kernel
        self.writer.event("op-kernels", **protos.kernel_fields(op_type, internals.op_definition(op_type), kernels))
