"""Tables of the system, the packages and the variables."""

from collections.abc import Iterator

from ...recording.events.install import Package, Variables
from ...recording.model import Recording, Stream
from ...recording.vocabulary import Subject
from ..analysis.install import describe_system
from ..catalog import TableMaker
from ..types import Row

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
        {"item": item, "value": value}
        for item, value in describe_system(recording.probed(Subject.ENV) or Stream()).items()
    ),
    subjects=(Subject.ENV,),
    featured_by=(Subject.ENV,),
    columns={"item": "item", "value": "value"},
)
PACKAGES = TableMaker(
    name="packages",
    is_detail=True,
    title="Packages",
    order=2,
    rows=_packages,
    brief=lambda rows: [row for row in rows if row["package"].startswith(_MAIN_PACKAGES)],
    subjects=(Subject.ENV, Subject.RUN),
    featured_by=(Subject.ENV,),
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
    subjects=(Subject.ENV,),
    featured_by=(Subject.ENV,),
    columns={"variable": "variable", "value": "value"},
)
