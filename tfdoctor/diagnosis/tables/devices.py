"""Tables of devices as the driver and TensorFlow see them, and of the CUDA libraries."""

from collections.abc import Iterator

from ...recording.events.devices import (
    Card,
    CudaLibrary,
    Driver,
    Machine,
    TensorflowBuild,
    TensorflowDevice,
    TensorflowDevices,
    same_slot,
)
from ...recording.model import Recording, Stream
from ...recording.vocabulary import Subject
from ..analysis.failures import failed_probes
from ..analysis.gpu_memory import describe_processes
from ..catalog import TableMaker
from ..types import Row


def _found(recording: Recording) -> Stream:
    return recording.probed(Subject.DEVICES) or Stream()


def _devices(recording: Recording) -> Iterator[Row]:
    found = _found(recording)
    machine, driver, listed = found.last(Machine), found.last(Driver), found.last(TensorflowDevices)
    cards = list(driver.cards) if driver else []
    devices = listed.devices if listed else [TensorflowDevice(device="CPU:0")]
    gpus = [device for device in devices if device.device.startswith("GPU")]
    for device in devices:
        card = next((card for card in cards if same_slot(card.pci_bus_id, device.pci_bus_id)), None)
        if card is None and gpus == [device] and len(cards) == 1 and not device.pci_bus_id:
            card = cards[0]
        row = _row(device, card, driver, seen=True if listed else None)
        if device.device == "CPU:0" and machine:
            name = f"{machine.cpu_name or machine.architecture}, {machine.cpu_count} CPUs"
            row.update(name=name, memory_bytes=machine.memory_bytes)
        cards = [other for other in cards if other is not card]
        yield row
    # With GPUs that could not be matched, it is not known whether TensorFlow sees a given card.
    certain = listed and all(device.pci_bus_id for device in gpus)
    for card in cards:
        yield _row(None, card, driver, seen=False if certain else None)


def _row(device: TensorflowDevice | None, card: Card | None, driver: Driver | None, seen: bool | None) -> Row:
    return {
        "device": device and device.device,
        "name": (card and card.name) or (device and device.name),
        "seen_by_tensorflow": seen,
        "seen_by_driver": bool(card) if card or (device and device.device.startswith("GPU")) else None,
        "memory_bytes": card and card.total_bytes,
        "used_bytes": card and card.used_bytes,
        "tensorflow_limit_bytes": device and device.limit_bytes,
        "capability": (card and card.capability) or (device and device.capability),
        "driver_version": driver.version if card and driver else None,
        "pci_bus_id": (card and card.pci_bus_id) or (device and device.pci_bus_id),
        "uuid": card and card.uuid,
        "mig": card and card.mig,
        "tenants": card and card.tenants and describe_processes(card.tenants),
        "tenant_pids": None if card is None or card.tenants is None else [tenant.pid for tenant in card.tenants],
    }


def _cuda(recording: Recording) -> Iterator[Row]:
    found = _found(recording)
    build, driver = found.last(TensorflowBuild) or TensorflowBuild(), found.last(Driver) or Driver()
    if not build.cuda_build and not driver.version:
        return
    yield {
        "component": "driver",
        "wanted": build.cuda_version and f"for CUDA {build.cuda_version.partition('.')[0]}",
        "found": f"{driver.version}, for CUDA {driver.cuda_version}" if driver.version else f"no ({driver.error})",
        "path": None,
    }
    if build.capabilities:
        have = ", ".join(dict.fromkeys(card.capability for card in driver.cards if card.capability))
        yield {"component": "capability", "wanted": ", ".join(build.capabilities), "found": have or None, "path": None}
    wanted = {"libcudart": f"CUDA {build.cuda_version}", "libcudnn": f"cuDNN {build.cudnn_version}"}
    for library in found.all(CudaLibrary):
        yield {
            "component": library.name,
            "wanted": wanted.get(library.name.partition(".")[0]),
            "found": "no" if library.error else library.version or "yes",
            "path": library.path,
        }


DEVICES = TableMaker(
    name="devices",
    title="Devices",
    order=5,
    rows=_devices,
    caption=failed_probes,
    subjects=(Subject.DEVICES,),
    featured_by=(Subject.DEVICES,),
    columns={
        "device": "device",
        "name": "name",
        "seen_by_tensorflow": "seen by TF",
        "memory_bytes": "memory",
        "used_bytes": "used",
        "capability": "compute",
        "tenants": "also on it",
    },
)
CUDA = TableMaker(
    name="cuda",
    title="CUDA: what this build wants, and what it would load",
    order=6,
    rows=_cuda,
    subjects=(Subject.DEVICES,),
    featured_by=(Subject.DEVICES,),
    columns={"component": "component", "wanted": "wanted", "found": "found", "path": "from"},
)
