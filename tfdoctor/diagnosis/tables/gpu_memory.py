"""The table of GPU memory, by TensorFlow's allocator and by the driver."""

from collections.abc import Iterator

from ...recording.events.devices import GpuReading, GpuSeries
from ...recording.model import Process, Recording
from ...recording.vocabulary import Moment
from ..analysis.gpu_memory import peak_held, peak_in_use, readings_of
from ..catalog import TableMaker
from ..types import Row


def _rows(recording: Recording) -> Iterator[Row]:
    for process, series in recording.each(GpuSeries):
        readings = readings_of(process, series.device)
        reason = readings[-1].reason if readings else None
        between = [
            GpuReading(
                time=point.time,
                device=series.device,
                moment=Moment.SAMPLE,
                allocator_bytes=point.allocator_bytes,
                process_bytes=point.process_bytes,
                reason=(reason or "NVML was not asked at this sample") if point.process_bytes is None else None,
            )
            for point in series.points
        ]
        for reading in sorted([*readings, *between], key=lambda reading: reading.time):
            yield _row(process, reading)
        peak = GpuReading(
            device=series.device,
            moment=Moment.PEAK,
            allocator_bytes=peak_in_use(process, series),
            process_bytes=peak_held(process, series),
            reason=reason,
        )
        yield {**_row(process, peak), "elapsed_seconds": None}


def _row(process: Process, reading: GpuReading) -> Row:
    return {
        "process": process.id,
        "device": reading.device,
        "moment": reading.moment,
        "elapsed_seconds": reading.time - process.launch.manifest.started,
        "location": reading.stack[0] if reading.stack else None,
        "allocator_bytes": reading.allocator_bytes,
        "process_bytes": reading.process_bytes,
        "device_wide_used_bytes": reading.card_used_bytes,
        "device_total_bytes": reading.card_total_bytes,
        "pci_bus_id": reading.pci_bus_id,
        "reason": reading.reason,
    }


def _caption(recording: Recording) -> str:
    reasons = dict.fromkeys(reading.reason for _, reading in recording.each(GpuReading) if reading.reason)
    meaning = "In use: TensorFlow's tensors. Held: all that the process has from the driver."
    return " ".join([meaning, *(f"Missing figures: {reason}." for reason in reasons)])


def _moments(rows: list[Row]) -> list[Row]:
    named = [row for row in rows if row["moment"] != Moment.SAMPLE]
    return named if len(named) <= 10 else [*named[:5], *named[-5:]]


GPU_MEMORY = TableMaker(
    name="gpu_memory",
    title="GPU memory",
    order=20,
    rows=_rows,
    caption=_caption,
    brief=_moments,
    columns={
        "process": "process",
        "device": "device",
        "moment": "moment",
        "location": "at",
        "allocator_bytes": "in use",
        "process_bytes": "held",
        "device_wide_used_bytes": "device-wide",
    },
)
