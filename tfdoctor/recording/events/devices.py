"""Events about devices, as TensorFlow, the driver and the machine see them."""

from msgspec import Struct

from ..vocabulary import Moment
from .base import Event, Stack
from .content import FilePath, Message, Text, Word


class DevicesCreated(Event, kw_only=True):
    """The script's runtime made its devices."""

    devices: list[Word]
    stack: Stack = ()
    cuda_build: bool | None = None
    visible_devices: Text | None = None
    # Its own configuration asked for no GPU.
    declined_gpu: bool = False

    @property
    def has_gpu(self) -> bool:
        return any(device.startswith("GPU") for device in self.devices)


class GpuProcess(Struct):
    pid: int
    held_bytes: int | None = None
    name: Text | None = None


class GpuReading(Event, kw_only=True):
    """One device's memory at a named moment."""

    device: Word
    moment: Moment
    stack: Stack = ()
    # Pairs the readings before and after one call.
    occasion: int = 0
    allocator_bytes: int | None = None
    allocator_peak_bytes: int | None = None
    process_bytes: int | None = None
    card_used_bytes: int | None = None
    card_total_bytes: int | None = None
    # None where NVML cannot tell this process from the others.
    others: list[GpuProcess] | None = None
    pci_bus_id: Text | None = None
    reason: Message | None = None


class GpuPoint(Struct):
    time: float
    allocator_bytes: int | None
    process_bytes: int | None


class GpuSeries(Event, kw_only=True):
    device: Word
    allocator_peak_bytes: int | None = None
    points: list[GpuPoint] = []


class Card(Struct, kw_only=True):
    index: int
    name: Word | None = None
    uuid: Text | None = None
    pci_bus_id: Text | None = None
    capability: Text | None = None
    total_bytes: int | None = None
    used_bytes: int | None = None
    mig: bool = False
    tenants: list[GpuProcess] | None = None


class Driver(Event, kw_only=True):
    """What NVML says. `error` is the name of its failure, such as DriverNotLoaded."""

    version: Text | None = None
    cuda_version: Text | None = None
    error: Message | None = None
    cards: list[Card] = []


class Machine(Event, kw_only=True):
    system: Word = ""
    release: Text = ""
    distribution: Word | None = None
    architecture: Word = ""
    container: bool = False
    wsl: bool = False
    cpu_name: Word | None = None
    cpu_count: int | None = None
    cpu_features: list[Text] | None = None
    memory_bytes: int | None = None
    nvidia_on_pci: bool = False
    nvidia_device_files: bool = False


class TensorflowBuild(Event, kw_only=True):
    """Read from the installed files, without importing them."""

    version: Text | None = None
    cuda_build: bool | None = None
    cuda_version: Text | None = None
    cudnn_version: Text | None = None
    capabilities: list[Text] = []


class CudaDriver(Event, kw_only=True):
    """What libcuda says in the environment under diagnosis."""

    loaded: bool
    init_status: int | None = None
    capabilities: list[Text] = []
    visible_devices: Text | None = None


class CudaLibrary(Event, kw_only=True):
    name: Text
    path: FilePath | None = None
    version: Text | None = None
    error: Message | None = None


class TensorflowDevice(Struct, kw_only=True):
    device: Word
    name: Word | None = None
    capability: Text | None = None
    pci_bus_id: Text | None = None
    limit_bytes: int | None = None


class TensorflowDevices(Event, kw_only=True):
    devices: list[TensorflowDevice]


def same_slot(one: str | None, other: str | None) -> bool:
    """Whether two PCI bus ids agree. NVML writes the domain with eight digits, TensorFlow with four."""
    return bool(one and other and one.lower().zfill(16) == other.lower().zfill(16))


def has_gpu_hardware(machine: Machine | None, driver: Driver | None) -> bool:
    """A driver that is installed but broken is a sign of a card too."""
    by_driver = driver is not None and bool(driver.cards or driver.error not in (None, "LibraryNotFound"))
    return by_driver or (machine is not None and (machine.nvidia_on_pci or machine.nvidia_device_files))
