"""Every call to NVML is made here. Any figure that it cannot give is None."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import psutil

from ..recording.events.devices import Card, Driver, GpuProcess

T = TypeVar("T")

# Without persistence mode, waking the cards takes seconds. A driver that hangs never answers.
TIMEOUT_SECONDS = 20.0


def read_driver() -> Driver:
    answers: list[Driver] = []
    thread = threading.Thread(target=lambda: answers.append(_read_driver()), daemon=True)
    thread.start()
    thread.join(TIMEOUT_SECONDS)
    return answers[0] if answers else Driver(error="NoAnswer")


@cache
def _library() -> tuple[Any, str | None]:
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        return pynvml, type(error).__name__.removeprefix("NVMLError_")
    return pynvml, None


def _read_driver() -> Driver:
    nvml, error = _library()
    if error:
        return Driver(error=error)
    cuda = _maybe(nvml.nvmlSystemGetCudaDriverVersion)
    handles = [_maybe(nvml.nvmlDeviceGetHandleByIndex, index) for index in range(_maybe(nvml.nvmlDeviceGetCount) or 0)]
    return Driver(
        version=_text(_maybe(nvml.nvmlSystemGetDriverVersion)),
        cuda_version=f"{cuda // 1000}.{cuda % 1000 // 10}" if cuda else None,
        cards=[_card(nvml, index, handle) for index, handle in enumerate(handles) if handle is not None],
    )


def _card(nvml: Any, index: int, handle: Any) -> Card:
    # Version 2 leaves out what the driver reserves for itself; old drivers lack it.
    memory = _maybe(nvml.nvmlDeviceGetMemoryInfo, handle, nvml.nvmlMemory_v2) or _maybe(
        nvml.nvmlDeviceGetMemoryInfo, handle
    )
    pci = _maybe(nvml.nvmlDeviceGetPciInfo, handle)
    capability = _maybe(nvml.nvmlDeviceGetCudaComputeCapability, handle)
    mig = _maybe(nvml.nvmlDeviceGetMigMode, handle)
    processes = _maybe(nvml.nvmlDeviceGetComputeRunningProcesses, handle)
    if processes is None and hasattr(nvml, "nvmlDeviceGetComputeRunningProcesses_v2"):
        processes = _maybe(nvml.nvmlDeviceGetComputeRunningProcesses_v2, handle)
    return Card(
        index=index,
        name=_text(_maybe(nvml.nvmlDeviceGetName, handle)),
        uuid=_text(_maybe(nvml.nvmlDeviceGetUUID, handle)),
        pci_bus_id=_text(pci and pci.busId),
        capability=f"{capability[0]}.{capability[1]}" if capability else None,
        total_bytes=memory.total if memory else None,
        used_bytes=memory.used if memory else None,
        mig=bool(mig and mig[0]),
        # A process with a context holds something, so 0 means that the driver gives no figure.
        tenants=processes
        and [GpuProcess(entry.pid, entry.usedGpuMemory or None, _name(entry.pid)) for entry in processes],
    )


def _maybe(query: Callable[..., T], *args: object) -> T | None:
    try:
        return query(*args)
    except _library()[0].NVMLError:
        return None


def _text(value: object) -> str | None:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else value if isinstance(value, str) else None


def _name(pid: int) -> str | None:
    with suppress(psutil.Error, ValueError, OverflowError):
        return psutil.Process(pid).name()
    return None
