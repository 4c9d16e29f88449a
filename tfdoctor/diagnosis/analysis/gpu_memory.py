"""What the rules and tables about GPU memory share."""

from ...recording.events.devices import DevicesCreated, GpuProcess, GpuReading, GpuSeries
from ...recording.model import Process, Recording
from ..catalog import NotApplicable, Unknown
from ..units import listing, size


def require_gpu(recording: Recording) -> None:
    if not any(made.has_gpu for _, made in recording.each(DevicesCreated)):
        raise NotApplicable("no GPU in use")


def require_figure(recording: Recording, figure: str) -> None:
    """Raise Unknown if some process has no reading of this figure for one of its cards. Call it after the findings."""
    if not recording.has(GpuReading):
        raise Unknown("no reading was taken")
    for process, series in recording.each(GpuSeries):
        readings = readings_of(process, series.device)
        if all(getattr(reading, figure) is None for reading in readings):
            raise Unknown(next((reading.reason for reading in readings if reading.reason), "no reading was taken"))


def readings_of(process: Process, device: str) -> list[GpuReading]:
    return [reading for reading in process.all(GpuReading) if reading.device == device]


def peak_in_use(process: Process, series: GpuSeries) -> int | None:
    peaks = [series.allocator_peak_bytes, *(one.allocator_peak_bytes for one in readings_of(process, series.device))]
    return max((peak for peak in peaks if peak is not None), default=None)


def peak_held(process: Process, series: GpuSeries) -> int | None:
    held = [point.process_bytes for point in series.points]
    held += [reading.process_bytes for reading in readings_of(process, series.device)]
    return max((amount for amount in held if amount is not None), default=None)


def describe_processes(tenants: list[GpuProcess]) -> str:
    ordered = sorted(tenants, key=lambda tenant: -(tenant.held_bytes or 0))
    return listing(
        [
            f"{tenant.name or 'pid'} {tenant.pid}" + (f" ({size(tenant.held_bytes)})" if tenant.held_bytes else "")
            for tenant in ordered
        ]
    )


def growth_snippet(version: str, sessions: bool) -> list[str]:
    if sessions or version.startswith("1."):
        return ["config.gpu_options.allow_growth = True  # of the first Session"]
    return [
        'for gpu in tf.config.list_physical_devices("GPU"):',
        "    tf.config.experimental.set_memory_growth(gpu, True)",
    ]
