"""Tables of where ops ran, and of what crossed between devices."""

from collections import Counter
from collections.abc import Iterator

from ...recording.events.placement import EagerPlacement, Placement, PlacementSkipped
from ...recording.model import Recording
from ...recording.vocabulary import Subject
from ..analysis.logs import logged_ops
from ..analysis.placed_ops import placed_ops
from ..catalog import TableMaker
from ..knowledge.kernel_registry import Registry
from ..types import Row

_EXPECTED = ("default", "requested", "colocated", "constant-folded")


def _placement(recording: Recording) -> Iterator[Row]:
    for op, obstacle in sorted(logged_ops(recording), key=lambda pair: (not pair[1], -pair[0].count, pair[0].op_type)):
        fields = {"op_type": op.op_type, "device": op.device, "count": op.count, "reason": obstacle}
        yield {"process": None, **fields, "requested": None}
    for process in recording.processes:
        counts: Counter[tuple[str, str, str, str | None]] = Counter()
        placements = list(placed_ops(process))
        registry = Registry(process.stream) if placements else None
        for placed in placements:
            assert registry is not None
            reason = placed.reason(registry)
            # Eager execution enters a variable's own device by itself, so the user did not ask for it.
            requested = None if reason == "colocated" and not placed.moved else placed.ops.requested
            counts[placed.ops.op_type, placed.ops.device, reason, requested] += placed.ops.count
        for (op_type, device, reason, requested), count in sorted(
            counts.items(), key=lambda item: (item[0][2] in _EXPECTED, -item[1], item[0][0])
        ):
            yield {
                "process": process.id,
                "op_type": op_type,
                "device": device,
                "count": count,
                "reason": reason,
                "requested": requested,
            }


def _caption(recording: Recording) -> str:
    reasons = dict.fromkeys(skip.reason for _, skip in recording.each(PlacementSkipped))
    sentences = [f"Incomplete: {reason}." for reason in reasons]
    if recording.has(Placement):
        sentences.insert(0, "Nodes are summed over the graphs and traces that were captured.")
    return " ".join(sentences)


def _transfers(recording: Recording) -> Iterator[Row]:
    for process, unit in recording.each(Placement):
        for transfer in unit.transfers:
            yield {
                "process": process.id,
                "unit": unit.unit,
                "location": unit.stack[0] if unit.stack else None,
                "source": transfer.source,
                "target": transfer.target,
                "tensors": transfer.tensors,
                "per_run_bytes": transfer.bytes_per_run,
                "runs": unit.runs,
            }
    for process, eager in recording.each(EagerPlacement):
        if eager.copied_from:
            yield {
                "process": process.id,
                "unit": f"eager {eager.ops.op_type}",
                "location": eager.ops.stack[0] if eager.ops.stack else None,
                "source": eager.copied_from,
                "target": eager.ops.device,
                "tensors": None,
                "per_run_bytes": eager.copied_bytes,
                "runs": eager.runs,
            }


PLACEMENT = TableMaker(
    name="placement",
    verbose_rows=6,
    title="Placement",
    order=30,
    rows=_placement,
    caption=_caption,
    subjects=(Subject.RUN, Subject.LOGS),
    featured_by=(Subject.LOGS,),
    columns={
        "process": "process",
        "op_type": "op type",
        "device": "device",
        "count": "nodes",
        "reason": "why",
        "requested": "requested",
    },
)
TRANSFERS = TableMaker(
    name="transfers",
    title="Copies between devices",
    order=31,
    rows=_transfers,
    brief=lambda rows: sorted((row for row in rows if row["runs"] > 1), key=lambda row: -row["runs"]),
    columns={
        "process": "process",
        "unit": "in",
        "location": "run at",
        "source": "from",
        "target": "to",
        "tensors": "tensors",
        "per_run_bytes": "per run",
        "runs": "runs",
    },
)
