from collections.abc import Iterator

from ...recording.model import Recording
from ...recording.vocabulary import Subject
from ..analysis.install import Install
from ..catalog import NotApplicable, Rule
from ..types import Fact, Finding
from ..units import listing

EXPLANATION = """\
`tensorflow`, `tensorflow-cpu`, `tf-nightly` and similar packages all install into one folder, `tensorflow`.
pip does not know that they exclude each other, so the later one overwrites part of the earlier. The
mixture may lose its GPU or fail with an undefined symbol, and uninstalling one then breaks the other.

Uninstall them all, and install one.

A package that only pulls in another, as `tensorflow` does `tensorflow-intel` on Windows, owns no
files and is fine. So is a second copy in another folder that comes later on the path.
"""


def check(recording: Recording) -> Iterator[Finding]:
    install = Install(recording)
    if install.tensorflow is None:
        raise NotApplicable("no TensorFlow package is installed")
    owners = [build for build in install.builds if build.location == install.tensorflow.location]
    if len(owners) > 1:
        names, labels = list(dict.fromkeys(one.name for one in owners)), [f"{one.name} {one.version}" for one in owners]
        yield Finding(
            "warning",
            f"{listing(labels)} are installed over each other",
            fix="remove them all, and install the one that you want",
            snippet=[f"pip uninstall -y {' '.join(names)}", f"pip install {owners[0].name}=={owners[0].version}"],
            evidence={"packages": labels},
            facts=[Fact("in", install.tensorflow.location)],
        )


RULE = Rule(
    name="conflicting-builds",
    summary="two distributions own the tensorflow folder",
    explanation=EXPLANATION,
    check=check,
    is_about_install=True,
    subjects=(Subject.RUN, Subject.ENV),
)
