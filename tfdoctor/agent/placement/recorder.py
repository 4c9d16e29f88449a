"""Records where the ops of one session graph or function were placed."""

from __future__ import annotations

from typing import Any, Iterable

from ...recording import layout
from ...recording.counters import Counters, unrecorded
from ...recording.device_names import is_host, local_request, satisfies, short_device
from ...recording.vocabulary import Area, UnitKind
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from .op_usage import OpUsage, attributes_of
from .partitions import Partitions

# Capturing a graph takes time, and its groups of ops take room in the recording. These two bound both.
MAX_UNITS = 100
MAX_GROUPS = 4_000
# A line that makes a graph for each item, or a trace for each call, must not use up those of other lines.
MAX_UNITS_PER_LINE = 10
# Capturing copies the graph several times, with its constants. These two bound the memory for that.
MAX_CONSTANT_BYTES = 128 << 20
MAX_OPS = 100_000
_COUNTERS = ("runs",)


class Placements(Observer):
    area = Area.PLACEMENT

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._usage = agent.get(OpUsage)
        self.logging = agent.settings.log_placement
        self._units_by_line: dict[Frames, int] = {}
        self._units = self._groups = 0
        self._skips: set[object] = set()

    def admits(self, site: Frames, op_count: int, constant_bytes: int, requests: Iterable[str]) -> bool:
        """Whether one more graph, run from this site, is to be captured. `requests` are its ops' devices."""
        from_line = self._units_by_line.get(site[:1], 0)
        if self._units >= MAX_UNITS or self._groups >= MAX_GROUPS:
            self.skip(f"only the first {self._units} graphs and functions were captured", requests)
        elif from_line >= MAX_UNITS_PER_LINE:
            self.skip(f"only the first {from_line} graphs and functions that one line runs were captured", requests)
        elif op_count > MAX_OPS or constant_bytes > MAX_CONSTANT_BYTES:
            self.skip("a graph was too large to copy safely", requests)
        else:
            self._units_by_line[site[:1]] = from_line + 1
            self._units += 1
            return True
        return False

    def skip(self, reason: str, requests: Iterable[str | None]) -> None:
        requested = sorted(set(filter(None, map(local_request, requests))))
        if (reason, *requested) not in self._skips:
            self._skips.add((reason, *requested))
            self.writer.event("placement-skipped", reason=reason, requested=requested)

    def note_usage(self, ops: Iterable[Any]) -> None:
        self._usage.note((op.type, attributes_of(op)) for op in ops)

    def record(self, unit: str, kind: UnitKind, devices: list[str], site: Frames, partitions: Partitions) -> Counters:
        groups: dict[object, dict[str, Any]] = {}
        round_trips = partitions.round_trips()
        log = []
        for node in partitions.nodes():
            op = partitions.written_op(node)
            folded = node.op == "Const" and op is not None and op.type != "Const"
            for op_type in [op.type] if folded else partitions.op_types(node):
                fields = _fields(op_type, short_device(node.device) or "", op, partitions.attributes(node))
                fields.update(folded=folded, round_trip=node.name in round_trips)
                self._count(groups, fields, op, devices)
                if self.logging:
                    log.append((node.name, fields, self._site_of(op)))
        self._usage.note((group["op_type"], group["attributes"]) for group in groups.values() if not group["folded"])
        self.log(unit, log)
        return self._write(unit, kind, devices, site, groups, _transfers(partitions))

    def record_whole(
        self, unit: str, kind: UnitKind, devices: list[str], site: Frames, device: str, ops: list[Any]
    ) -> Counters:
        """Record ops that can only have run on one device."""
        groups: dict[object, dict[str, Any]] = {}
        placed = [(op, _fields(op.type, device, op, {})) for op in ops if op.type not in ("NoOp", "Placeholder")]
        for op, fields in placed:
            self._count(groups, fields, op, devices)
        self.log(unit, [(op.name, fields, self._site_of(op)) for op, fields in placed if self.logging])
        return self._write(unit, kind, devices, site, groups, [])

    def record_compiled(self, unit: str, devices: list[str], site: Frames, device: str) -> Counters:
        fields = {"op_type": f"XLA({unit})", "device": device, "requested": None}
        self.log(unit, [(unit, fields, site)])
        return self._write(unit, UnitKind.XLA, devices, site, {unit: fields}, [])

    def log(self, unit: str, nodes: list[tuple[str, dict[str, Any], Frames]]) -> None:
        if not self.logging:
            return
        rows = []
        for name, fields, site in nodes:
            where = "".join(f"{frame.file}:{frame.line}" for frame in self.sites.describe(site[:1]))
            rows.append([name, fields["op_type"], fields["requested"] or "", fields["device"], where, unit])
        self.writer.append_rows(layout.PLACEMENT_LOG, rows)

    def _count(self, groups: dict[object, dict[str, Any]], fields: dict[str, Any], op: Any, devices: list[str]) -> None:
        requested, device = fields["requested"], fields["device"]
        moved = requested is not None and not satisfies(device, requested)
        if (
            not all(map(is_host, devices))
            and is_host(device)
            and op is not None
            and (moved or fields.get("round_trip"))
        ):
            fields["input_bytes"] = internals.static_bytes(op.inputs)
            fields["stack"] = self._site_of(op)
        group = groups.setdefault(repr(fields), {**fields, "count": 0})
        group["count"] += 1
        if group["count"] == 1:
            if moved and op is not None:
                group["request_stack"] = self.stack(self._request_site(op))
            if "stack" in group:
                group["stack"] = self.stack(group["stack"])

    def _site_of(self, op: Any) -> Frames:
        return () if op is None else self.sites.select(internals.op_frames(op))

    def _request_site(self, op: Any) -> Frames:
        """The `with tf.device` line if it is the user's and encloses the op's own, else the op's."""
        made_at = self._site_of(op)
        for file, line, _ in internals.device_request(op):
            for depth, (made_in, made_on, function) in enumerate(made_at):
                if file == made_in and line <= made_on:
                    return ((file, line, function), *made_at[depth + 1 :])
        return made_at

    def _write(
        self, unit: str, kind: UnitKind, devices: list[str], site: Frames, groups: dict[Any, Any], transfers: list[Any]
    ) -> Counters:
        if not groups:
            return unrecorded(_COUNTERS)
        self._groups += len(groups)
        return self.writer.counters(
            "placement",
            _COUNTERS,
            unit=unit,
            kind_of_unit=kind,
            devices=devices,
            stack=self.stack(site),
            ops=[{name: value for name, value in group.items() if value or value == 0} for group in groups.values()],
            transfers=transfers,
        )


def _fields(op_type: str, device: str, op: Any, attributes: dict[str, list[str]]) -> dict[str, Any]:
    inputs = () if op is None else op.inputs
    return {
        "op_type": op_type,
        "device": device,
        "requested": None if op is None else local_request(op.device),
        "attributes": attributes,
        "colocated": any(tensor.dtype.name == "resource" or tensor.dtype.name.endswith("_ref") for tensor in inputs)
        or (op is not None and op.colocation_groups() != [b"loc:@" + op.name.encode()]),
    }


def _transfers(partitions: Partitions) -> list[dict[str, Any]]:
    routes: dict[tuple[str, str], list[Any]] = {}
    for source, target, tensor in partitions.transfers():
        routes.setdefault((source, target), []).append(tensor)
    return [
        {
            "source": source,
            "target": target,
            "tensors": len(tensors),
            "bytes_per_run": None if any(tensor is None for tensor in tensors) else internals.static_bytes(tensors),
        }
        for (source, target), tensors in routes.items()
    ]
