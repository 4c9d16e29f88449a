"""The install that a probe found, and where its packages disagree."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from ...recording.events.devices import Driver, Machine, TensorflowBuild
from ...recording.events.install import Imported, Interpreter, Package, TensorflowFound, Tools
from ...recording.model import Recording, Stream
from ...recording.vocabulary import Subject
from ..catalog import NotApplicable, Unknown
from ..knowledge.versions import BREAKAGES, version_numbers
from ..units import size


@dataclass(frozen=True)
class Conflict:
    package: str
    version: str
    wanted: str
    by: str
    # Set where the metadata does not say so.
    source: str | None = None
    # The package to install in the wanted range, where that is not the one in conflict.
    change: str | None = None

    @property
    def command(self) -> str:
        return f"pip install '{self.change or self.package + self.wanted}'"


class Install:
    """Raises NotApplicable or Unknown unless the install was examined."""

    def __init__(self, recording: Recording) -> None:
        interpreters = recording.watched(Interpreter)
        if not interpreters:
            if Subject.ENV in recording.subjects:
                raise Unknown("the interpreter could not be examined")
            raise NotApplicable("no import failed; tfdoctor env checks the install")
        self.python = interpreters[0]
        self.packages = [package for package in recording.watched(Package) if not package.hidden]
        self.builds = [package for package in recording.watched(Package) if package.owns_tensorflow]
        self.tensorflow = self.builds[0] if self.builds else None
        self.release = version_numbers(self.tensorflow.version)[:2] if self.tensorflow else ()
        self.versions = {package.name: package.version for package in self.packages}
        # A module without metadata may come first on the path.
        for imported in recording.watched(Imported):
            self.versions |= {
                name: version
                for name, version in imported.modules.items()
                if name in self.versions and version_numbers(version) != version_numbers(self.versions[name])
                # For a time, protobuf's module and its package had different major versions.
                if name != "protobuf" or version_numbers(version)[1:] != version_numbers(self.versions[name])[1:]
            }
        if self.tensorflow:
            self.versions["tensorflow"] = self.tensorflow.version

    def conflicts(self) -> list[Conflict]:
        found = {conflict.package: conflict for conflict in reversed([*self._declared(), *self._undeclared()])}
        return sorted(found.values(), key=lambda conflict: conflict.package)

    def _declared(self) -> Iterator[Conflict]:
        # Imported late, since most reports never need it.
        from packaging.requirements import Requirement
        from packaging.utils import canonicalize_name

        for package in sorted(self.packages, key=lambda package: package is not self.tensorflow):
            if package.owns_tensorflow and package is not self.tensorflow:
                continue
            for text in package.requires:
                with suppress(ValueError):
                    requirement = Requirement(text)
                    name, marker = canonicalize_name(requirement.name), requirement.marker
                    applies = not marker or marker.evaluate({**self.python.markers, "extra": "and-cuda"})
                    # Of an add-on's requirements, only the one on TensorFlow matters here.
                    concerns = package.owns_tensorflow or package.name == "keras" or name == "tensorflow"
                    if applies and concerns and self._is_outside(name, str(requirement.specifier)):
                        by = f"{package.name} {package.version}"
                        change = (
                            f"{package.name}=={'.'.join(map(str, self.release))}.*" if name == "tensorflow" else None
                        )
                        follows = version_numbers(package.version)[:1] == (2,)
                        yield Conflict(
                            name,
                            self.versions[name],
                            str(requirement.specifier),
                            by,
                            change=change if follows else None,
                        )

    def _undeclared(self) -> Iterator[Conflict]:
        for known in BREAKAGES:
            here = known.system in (None, self.python.markers.get("platform_system"))
            if here and known.first <= self.release <= known.last and self._is_outside(known.package, known.wanted):
                by = f"tensorflow {self.versions['tensorflow']}"
                yield Conflict(
                    known.package, self.versions[known.package], known.wanted, by, known.source, known.change
                )

    def _is_outside(self, package: str, wanted: str) -> bool:
        from packaging.specifiers import SpecifierSet
        from packaging.version import Version

        try:
            return not SpecifierSet(wanted).contains(Version(self.versions[package]).base_version)
        except (KeyError, ValueError):
            return False


def describe_system(found: Stream) -> dict[str, str | None]:
    machine, python = found.last(Machine) or Machine(), found.last(Interpreter) or Interpreter()
    build, driver = found.last(TensorflowBuild) or TensorflowBuild(), found.last(Driver) or Driver()
    imported, origin, tools = found.last(Imported), found.last(TensorflowFound), found.last(Tools) or Tools()
    cuda = f"CUDA {build.cuda_version}, cuDNN {build.cudnn_version}" if build.cuda_build else "no CUDA"
    features = None if machine.cpu_features is None else " ".join(machine.cpu_features) or "none"
    cards = [f"{card.name}, {size(card.total_bytes)}" if card.total_bytes else f"{card.name}" for card in driver.cards]
    return {
        "OS": _join(machine.distribution, f"{machine.system} {machine.release}", machine.architecture, python.libc),
        "runs in": _join("a container" if machine.container else None, "WSL" if machine.wsl else None)
        or "no container or WSL",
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
