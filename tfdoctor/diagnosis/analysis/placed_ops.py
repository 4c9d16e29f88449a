"""Every placed op of a process in one form, whether a session, a function or eager code ran it."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...recording.device_names import satisfies
from ...recording.events.base import Stack
from ...recording.events.placement import EagerPlacement, PlacedOps, Placement
from ...recording.model import Process
from ...recording.vocabulary import UnitKind
from ..knowledge.kernel_registry import Registry


@dataclass(frozen=True)
class Placed:
    ops: PlacedOps
    kind_of_unit: UnitKind
    devices: list[str]
    runs: int
    round_trips: int
    run_stack: Stack = ()

    @property
    def moved(self) -> bool:
        return self.ops.requested is not None and not satisfies(self.ops.device, self.ops.requested)

    @property
    def request_is_missing(self) -> bool:
        requested = self.ops.requested
        return bool(requested and self.devices) and not any(satisfies(name, requested or "") for name in self.devices)

    def reason(self, registry: Registry) -> str:
        ops = self.ops
        beside_gpu = ops.device.startswith("CPU") and any(name.startswith("GPU") for name in self.devices)
        obstacle = registry.obstacle(ops.op_type, ops.attributes) if beside_gpu and not ops.folded else None
        if self.kind_of_unit == UnitKind.XLA:
            return "compiled as one unit"
        if self.moved:
            return "soft placement" if self.request_is_missing else obstacle or _displacement(ops)
        if obstacle:
            return obstacle
        if ops.colocated and (self.kind_of_unit == UnitKind.EAGER or not ops.requested):
            return "colocated"
        if ops.requested:
            return "requested"
        return "constant-folded" if ops.folded else "default"


def _displacement(ops: PlacedOps) -> str:
    return "colocated" if ops.colocated else "soft placement"


def placed_ops(process: Process) -> Iterator[Placed]:
    for unit in process.all(Placement):
        for ops in unit.ops:
            round_trips = unit.runs if ops.round_trip else 0
            yield Placed(ops, unit.kind_of_unit, unit.devices, unit.runs, round_trips, unit.stack)
    for eager in process.all(EagerPlacement):
        yield Placed(eager.ops, UnitKind.EAGER, eager.devices, eager.runs, eager.round_trips)
