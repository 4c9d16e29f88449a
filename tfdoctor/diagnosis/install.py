"""The install that a probe found, and where its packages disagree."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from ..recording.events.install import Imported, Interpreter, Package
from ..recording.model import Recording
from .catalog import NotApplicable, Unknown
from .versions import version_numbers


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


@dataclass(frozen=True)
class Breakage:
    """TensorFlow from `first` to `last` fails beside `package` outside `wanted`, though its metadata allows that."""

    first: tuple[int, int]
    last: tuple[int, int]
    package: str
    wanted: str
    source: str
    system: str | None = None
    change: str | None = None


_ISSUES = "https://github.com/tensorflow/tensorflow/issues/"
BREAKAGES = (
    Breakage((1, 0), (2, 17), "numpy", "<2", f"{_ISSUES}90245"),
    Breakage((1, 0), (2, 7), "protobuf", "<3.21", f"{_ISSUES}56266"),
    Breakage((2, 18), (2, 99), "tensorflow-metal", ">1.1.0", f"{_ISSUES}84167", "Darwin", "tensorflow<2.18"),
    Breakage((2, 20), (2, 20), "pyarrow", "!=21.*", f"{_ISSUES}98563", "Darwin", "tensorflow<2.20"),
)


class Install:
    """Raises NotApplicable or Unknown unless the install was examined."""

    def __init__(self, recording: Recording) -> None:
        interpreters = recording.watched(Interpreter)
        if not interpreters:
            if "env" in recording.subjects:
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
                # protobuf's own number ran ahead of its package's for a time.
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
                    # An add-on's other needs are no concern of TensorFlow's.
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
