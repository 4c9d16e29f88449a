from collections.abc import Iterator

from ...recording.model import Recording
from ...recording.vocabulary import Subject
from ..analysis.install import Install
from ..catalog import NotApplicable, Rule
from ..types import Fact, Finding

EXPLANATION = """\
Each TensorFlow release is built for a range of NumPy, protobuf and other packages. pip keeps to it
while installing TensorFlow, but a later install of something else may leave that range with only
a warning. The result is an import error, a crash, or a fault that shows only in one feature.

The ranges come from the installed packages' own metadata: TensorFlow's, Keras's, and that of add-ons
which need a certain TensorFlow. They are held against the versions that would really be imported.
A short table adds the breakages that the metadata misses, each with its source.

To keep pip from doing it again, name TensorFlow in the same command:

    pip install other-package tensorflow==2.15.1
"""


def check(recording: Recording) -> Iterator[Finding]:
    install = Install(recording)
    if install.tensorflow is None:
        raise NotApplicable("no TensorFlow package is installed")
    for conflict in install.conflicts():
        # The rule keras-mismatch reports these two.
        if conflict.package == "keras" or conflict.by.startswith("tf-keras"):
            continue
        yield Finding(
            "warning",
            f"{conflict.package} {conflict.version} is installed, but {conflict.by} needs {conflict.wanted}",
            fix="install versions that fit each other",
            snippet=[conflict.command],
            evidence={
                "package": conflict.package,
                "installed": conflict.version,
                "required": conflict.wanted,
                "required_by": conflict.by,
                "source": conflict.source,
            },
            facts=[Fact("source", conflict.source)] if conflict.source else [],
            cause=conflict.package,
        )


RULE = Rule(
    name="dependency-conflict",
    summary="an installed version is outside TensorFlow's range",
    explanation=EXPLANATION,
    check=check,
    is_about_install=True,
    subjects=(Subject.RUN, Subject.ENV),
)
