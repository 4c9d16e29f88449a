"""Tables of the system, the packages and the variables."""

from collections.abc import Iterator

from ...recording.events.devices import Driver, Machine, TensorflowBuild
from ...recording.events.install import Imported, Interpreter, Package, TensorflowFound, Tools, Variables
from ...recording.model import Recording, Stream
from ..catalog import TableMaker
from ..types import Row
from ..units import size

_MAIN_PACKAGES = (
    "tensorflow",
    "tf-",
    "intel-",
    "keras",
    "numpy",
    "protobuf",
    "nvidia-",
    "ml-dtypes",
    "h5py",
    "jax",
    "torch",
)


def describe_system(found: Stream) -> dict[str, str | None]:
    machine, python = found.last(Machine) or Machine(), found.last(Interpreter) or Interpreter()
    build, driver = found.last(TensorflowBuild) or TensorflowBuild(), found.last(Driver) or Driver()
    imported, origin, tools = found.last(Imported), found.last(TensorflowFound), found.last(Tools) or Tools()
    cuda = f"CUDA {build.cuda_version}, cuDNN {build.cudnn_version}" if build.cuda_build else "no CUDA"
    features = None if machine.cpu_features is None else " ".join(machine.cpu_features) or "none"
    cards = [f"{card.name}, {size(card.total_bytes)}" if card.total_bytes else f"{card.name}" for card in driver.cards]
    return {
        "OS": _join(machine.distribution, f"{machine.system} {machine.release}", machine.architecture, python.libc),
        "runs in": _join("a container" * machine.container, "WSL" * machine.wsl) or "no container or WSL",
        "CPU": _join(
            machine.cpu_name, f"{machine.cpu_count} CPUs", machine.memory_bytes and size(machine.memory_bytes)
        ),
        "CPU features": features,
        "GPU": "; ".join(cards) or "none that NVML lists",
        "driver": driver.version and f"{driver.version}, for CUDA {driver.cuda_version}",
        "Python": _join(
            f"{python.implementation} {python.version}", f"{python.bits}-bit", python.compiler, python.environment
        ),
        "TensorFlow": _join(build.version, imported and imported.git_version) or None,
        "built with": _join(cuda, imported and imported.compiler) if build.version else None,
        "imported from": origin.origin if origin else None,
        "one op": None if imported is None else "ran" if imported.op_ran else "failed",
        **tools.versions,
    }


def _join(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)


def _packages(recording: Recording) -> Iterator[Row]:
    for package in sorted(recording.watched(Package), key=lambda package: package.name):
        yield {
            "package": package.name,
            "version": package.version,
            "installer": package.installer,
            "location": package.location,
            "note": "hidden by another copy" if package.hidden else None,
        }


SYSTEM = TableMaker(
    name="system",
    title="System",
    order=1,
    rows=lambda recording: (
        {"item": item, "value": value} for item, value in describe_system(recording.probed("env") or Stream()).items()
    ),
    subjects=("env",),
    featured_by=("env",),
    columns={"item": "item", "value": "value"},
)
PACKAGES = TableMaker(
    name="packages",
    title="Packages",
    order=2,
    rows=_packages,
    brief=lambda rows: [row for row in rows if row["package"].startswith(_MAIN_PACKAGES)],
    subjects=("env", "run"),
    featured_by=("env",),
    columns={"package": "package", "version": "version", "installer": "installed by", "note": "note"},
)
VARIABLES = TableMaker(
    name="variables",
    title="Environment variables",
    order=3,
    rows=lambda recording: (
        {"variable": name, "value": value}
        for found in recording.watched(Variables)
        for name, value in found.values.items()
    ),
    subjects=("env",),
    featured_by=("env",),
    columns={"variable": "variable", "value": "value"},
)
