from collections.abc import Iterator

from ...recording.events.install import Interpreter, TensorflowFound
from ...recording.model import Recording
from ...recording.vocabulary import Subject
from ..analysis.install import Install
from ..analysis.symptoms import known_findings
from ..catalog import Rule
from ..knowledge.versions import LAST_FOR_INTEL_MAC, WHEELS, version_numbers
from ..types import Fact, Finding

EXPLANATION = """\
The interpreter cannot find TensorFlow. Often it is installed in another environment: `pip` and
`python` need not belong together, so install with `python -m pip`, or point `--python` at the
environment that has it.

If pip answers "No matching distribution", there is no wheel for this Python. TensorFlow is built
only for 64-bit CPython, and supports a new Python some months after its release. The finding says
which releases fit, from PyPI's list of wheels up to TensorFlow 2.22.
"""


def check(recording: Recording) -> Iterator[Finding]:
    findings = list(known_findings(recording, RULE.name))
    python = Install(recording).python
    if any(found.origin for found in recording.watched(TensorflowFound)) or not (
        findings or Subject.ENV in recording.subjects
    ):
        return
    finding = findings[0] if findings else Finding("error", "", fix="")
    obstacle, releases = _wheels(python)
    finding.title = f"TensorFlow is not installed for Python {python.version}"
    if obstacle:
        finding.title += ", and has no wheel for it"
    finding.facts = [Fact("python", python.executable), Fact("wheels", obstacle or releases)]
    finding.evidence["wheel_exists"] = not obstacle
    finding.fix = (
        "make an environment with 64-bit CPython 3.12, and install it there"
        if obstacle
        else "install it, or point --python at the environment that has it"
    )
    installer = "python3.12 -m venv tf-env && tf-env/bin/python" if obstacle else python.executable
    finding.snippet = [f"{installer} -m pip install tensorflow"]
    yield finding


def _wheels(python: Interpreter) -> tuple[str | None, str]:
    """What rules out a wheel, or else the releases that have one."""
    first, last = WHEELS.get([*version_numbers(python.version), 0, 0][1], ("", ""))
    if python.bits != 64 or python.implementation != "CPython":
        return f"none for {python.bits}-bit {python.implementation}", ""
    if (python.markers.get("platform_system"), python.markers.get("platform_machine")) == ("Darwin", "x86_64") and last:
        last = min(last, LAST_FOR_INTEL_MAC, key=version_numbers)
    if not first or version_numbers(first) > version_numbers(last):
        return f"none for this Python and machine, up to TensorFlow {WHEELS[max(WHEELS)][1]}", ""
    return None, f"TensorFlow {first} to {last}"


RULE = Rule(
    name="tensorflow-missing",
    summary="TensorFlow is not installed for this interpreter",
    explanation=EXPLANATION,
    check=check,
    is_about_install=True,
    subjects=(Subject.RUN, Subject.ENV),
)
