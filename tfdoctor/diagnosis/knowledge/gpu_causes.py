"""Why TensorFlow cannot see or use a GPU: each cause, how it shows, and its cure."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...recording.events.devices import CudaDriver, CudaLibrary, Driver, Machine, TensorflowBuild
from ...recording.model import Stream
from ..units import listing
from .versions import version_numbers

CUDA_ERROR_INSUFFICIENT_DRIVER = 35
CUDA_MISMATCH_ERRORS = (803, 804)
# The oldest Linux driver for each major CUDA version, from NVIDIA's compatibility notes.
MIN_DRIVER = {13: 580, 12: 525, 11: 450, 10: 410, 9: 384}
LAST_WITH_WINDOWS_GPU = (2, 10)

CURES = {
    "cpu-build": "uninstall this build, and run: pip install 'tensorflow[and-cuda]'",
    "unsupported-platform": "on Windows use WSL2, or TensorFlow 2.10; on macOS use the tensorflow-metal plug-in",
    "no-driver": "install NVIDIA's driver and reboot, so that nvidia-smi lists the card",
    "driver-mismatch": "reboot, so that the kernel module and the driver's libraries are of one version",
    "driver-too-old": "upgrade NVIDIA's driver, or install a TensorFlow built for an older CUDA",
    "container-without-gpu": "start the container with a GPU: --gpus all, --nv, or an nvidia.com/gpu limit",
    "hidden-by-environment": "unset CUDA_VISIBLE_DEVICES, or set it to a card that exists",
    "missing-library": "run: pip install 'tensorflow[and-cuda]'",
    "nvml-unavailable": "install the driver's libnvidia-ml.so.1; in a container, add the 'utility' driver capability",
    "unsupported-capability": "use a TensorFlow built for this card: an older release for an old card, "
    "NVIDIA's container or a newer release for a new one",
}


@dataclass(frozen=True)
class Cause:
    name: str
    detail: str


def causes_in(found: Stream) -> list[Cause]:
    machine, driver = found.last(Machine) or Machine(), found.last(Driver) or Driver()
    build, cuda = found.last(TensorflowBuild) or TensorflowBuild(), found.last(CudaDriver)
    causes = [*_of_build(machine, build), *_of_driver(machine, driver, cuda, build)]
    if cuda and cuda.visible_devices is not None and hides_all(cuda.visible_devices, driver):
        causes.append(Cause("hidden-by-environment", f"CUDA_VISIBLE_DEVICES is '{cuda.visible_devices}'"))
    if missing := [library.name for library in found.all(CudaLibrary) if library.error]:
        causes.append(Cause("missing-library", f"cannot load {listing(missing, 7)}"))
    return [*causes, *capability_causes(found)]


def capability_causes(found: Stream) -> Iterator[Cause]:
    build, cuda, driver = found.last(TensorflowBuild), found.last(CudaDriver), found.last(Driver) or Driver()
    cards = (cuda and cuda.capabilities) or [card.capability for card in driver.cards if card.capability]
    built = [version_numbers(capability) for capability in build.capabilities] if build else []
    for capability in dict.fromkeys(cards if built else []):
        numbers = version_numbers(capability)
        # Machine code also runs on later cards of the same generation. Any other card has to compile PTX.
        if not any(numbers[:1] == one[:1] and numbers >= one for one in built):
            outcome = (
                "is too old for it" if numbers < max(built) else "must compile every kernel at start-up, if it can"
            )
            targets = listing(build.capabilities if build else [], 9)
            yield Cause("unsupported-capability", f"this build has code for {targets}; a {capability} card {outcome}")


def hides_all(visible_devices: str, driver: Driver) -> bool:
    """CUDA stops reading the list at its first invalid entry."""
    first = visible_devices.partition(",")[0].strip()
    if first.isdecimal():
        return bool(driver.cards) and int(first[:9]) >= len(driver.cards)
    if first.startswith("GPU-"):
        return bool(driver.cards) and not any((card.uuid or "").startswith(first) for card in driver.cards)
    return not first.startswith("MIG-")


def _of_build(machine: Machine, build: TensorflowBuild) -> Iterator[Cause]:
    if machine.system == "Darwin":
        yield Cause("unsupported-platform", "TensorFlow has no GPU support of its own on macOS")
    elif machine.system == "Windows" and version_numbers(build.version)[:2] > LAST_WITH_WINDOWS_GPU:
        yield Cause("unsupported-platform", "TensorFlow 2.10 was the last to use a GPU on native Windows")
    elif build.cuda_build is False:
        yield Cause("cpu-build", f"TensorFlow {build.version or ''} was built without CUDA")


def _of_driver(machine: Machine, driver: Driver, cuda: CudaDriver | None, build: TensorflowBuild) -> Iterator[Cause]:
    status = cuda.init_status if cuda else None
    if machine.system == "Darwin":
        return
    if driver.error == "LibRmVersionMismatch" or status in CUDA_MISMATCH_ERRORS:
        yield Cause("driver-mismatch", "the driver's kernel module and its libraries differ in version")
    elif driver.error and status == 0:
        yield Cause("nvml-unavailable", f"CUDA starts but NVML does not ({driver.error}), and TensorFlow needs both")
    elif driver.error == "DriverNotLoaded":
        yield Cause("no-driver", "the driver is installed, but its kernel module is not loaded")
    elif driver.error or (cuda and not cuda.loaded):
        yield Cause("no-driver", "the driver's libcuda cannot be loaded")
    if machine.container and not machine.nvidia_device_files and not driver.cards and status != 0:
        yield Cause("container-without-gpu", "this is a container, and no GPU was passed into it")
    needed = MIN_DRIVER.get(next(iter(version_numbers(build.cuda_version)), 0), 0)
    if status == CUDA_ERROR_INSUFFICIENT_DRIVER or (driver.version and version_numbers(driver.version) < (needed,)):
        yield Cause("driver-too-old", f"CUDA {build.cuda_version} needs driver {needed} or later, not {driver.version}")
